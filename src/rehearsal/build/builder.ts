/** Builds each layer's recipe once, in as few runs of flux as keep the processors busy. */

import { availableParallelism } from 'node:os'
import { unsetVariableIn } from '../../flux/failure-text.ts'
import { inventoryId, inventoryOf } from '../../flux/inventory.ts'
import { FLUX_GROUPS, objectId, ownerIdOf } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { controllerSetting, substitutesStrictly } from '../controllers.ts'
import type { Retrier } from '../retrier.ts'
import { readFile } from '../source/files.ts'
import type { Current } from '../view.ts'
import { type FluxOptions, runBuild } from './flux.ts'
import { type BuiltObject, digestOf, type Printed, refOfBuilt, typeOfBuilt } from './output.ts'
import { type NoBuild, type Recipe, resultWithoutBuild } from './recipe.ts'

export interface Built {
  /** The objects by inventory id. */
  objects: Map<string, BuiltObject>
  digest: string
  /** The first variable that is not set, and that Flux would replace with nothing. */
  unset?: string
}

export type BuildResult = Built | NoBuild

export const isBuilt = (result?: BuildResult): result is Built => result !== undefined && 'objects' in result

const PARALLEL = Math.max(2, availableParallelism())
/** A run that fails is split in two, so this bounds the work that is lost. */
const LARGEST_RUN = 64

const failureOf = (message: string) => ({ kind: 'Kustomization', reason: 'BuildFailed', message })

/** Whether a layer may apply Kustomizations. */
export function mayHaveChildren({ layer, inputs }: Recipe): boolean {
  if (layer.status?.inventory)
    return inventoryOf(layer).some((id) => id.endsWith(`_${FLUX_GROUPS.Kustomization}_Kustomization`))
  return [...inputs.files.values()].some((file) => readFile(file).includes(`${FLUX_GROUPS.Kustomization}/v`))
}

export class Builder {
  /** What flux printed under strict substitution, or its error, by the recipe's `outputKey`. Clusters share these. */
  readonly #outputs = new Map<string, Printed[] | string>()
  readonly #results = new WeakMap<Current, Map<string, Promise<BuildResult>>>()
  readonly #retrier: Retrier
  readonly #options: Omit<FluxOptions, 'strict'>

  constructor(retrier: Retrier, options: Omit<FluxOptions, 'strict'>) {
    this.#retrier = retrier
    this.#options = options
  }

  /** Each list may have a layer once, since in a shared run its labels tell whose an object is. */
  async build(...lists: Recipe[][]): Promise<void> {
    const runs = lists.flatMap((recipes) => {
      const due = recipes.filter((recipe) => !this.#outputs.has(recipe.outputKey) && !resultWithoutBuild(recipe))
      // A shared run of flux would go on to a layer's children, and fail for want of their files.
      const parents = new Set(due.filter(mayHaveChildren))
      const leaves = due.filter((recipe) => !parents.has(recipe))
      const size = Math.min(Math.ceil(leaves.length / PARALLEL), LARGEST_RUN)
      const shared = leaves.flatMap((_recipe, index) => (index % size === 0 ? [leaves.slice(index, index + size)] : []))
      return [...[...parents].map((recipe) => [recipe]), ...shared]
    })
    await mapAtMost(PARALLEL, runs, (run) => this.#run(run))
  }

  /** Whether a recipe that `build` has had uses a variable that is not set. */
  hasUnsetVariable({ outputKey }: Recipe): boolean {
    const output = this.#outputs.get(outputKey)
    return typeof output === 'string' && unsetVariableIn(output) !== undefined
  }

  /** What the Flux of this cluster would make of such a recipe. `lenient` says that it is known to allow those. */
  resultOf(recipe: Recipe, current: Current, lenient = false): Promise<BuildResult> {
    const results = this.#results.get(current) ?? new Map<string, Promise<BuildResult>>()
    const key = `${lenient} ${recipe.outputKey}`
    const result = results.get(key) ?? this.#resultOf(recipe, current, lenient)
    this.#results.set(current, results.set(key, result))
    return result
  }

  async #resultOf(recipe: Recipe, current: Current, lenient: boolean): Promise<BuildResult> {
    const obstacle = resultWithoutBuild(recipe)
    if (obstacle) return obstacle
    const [remote] = recipe.inputs.remoteBases
    if (remote && (await controllerSetting(current, 'Kustomization', '--no-remote-bases'))) {
      const message = `accumulating resources from '${remote}': kustomize-controller runs with --no-remote-bases`
      return { failure: failureOf(message) }
    }
    let output = this.#outputs.get(recipe.outputKey) as Printed[] | string
    const unset = typeof output === 'string' ? unsetVariableIn(output) : undefined
    if (unset && (lenient || !(await substitutesStrictly(current)))) output = await this.#runAlone(recipe, false)
    if (typeof output === 'string') return { failure: failureOf(output) }

    const objects = new Map<string, BuiltObject>()
    for (const { object } of output) {
      const metadata = { ...object.metadata }
      for (const field of ['labels', 'annotations'] as const) {
        const common = at(recipe.spec, 'commonMetadata', field)
        if (common) metadata[field] = { ...metadata[field], ...common }
      }
      // Kustomize gives a namespace to every kind that it doesn't know, and the API server drops it.
      if ((await current.isNamespaced(typeOfBuilt(object))) === false) delete metadata.namespace
      const applied = { ...object, metadata }
      objects.set(inventoryId(refOfBuilt(applied)), applied)
    }
    return { objects, digest: digestOf(output), unset }
  }

  async #run(recipes: Recipe[]): Promise<void> {
    const [only] = recipes.length === 1 ? recipes : []
    if (only) return void this.#outputs.set(only.outputKey, await this.#runAlone(only, true))
    const printed = await runBuild(recipes, { ...this.#options, strict: true })
    if (typeof printed === 'string') {
      await this.#run(recipes.slice(0, recipes.length >> 1))
      return this.#run(recipes.slice(recipes.length >> 1))
    }
    for (const { outputKey, layer } of recipes) {
      const own = printed.filter(({ object }) => ownerIdOf(object) === objectId(layer))
      this.#outputs.set(outputKey, own)
    }
  }

  #runAlone(recipe: Recipe, strict: boolean): Promise<Printed[] | string> {
    return this.#retrier.repeat(
      objectId(recipe.layer),
      () => runBuild([recipe], { ...this.#options, strict }),
      (result) => (typeof result === 'string' ? failureOf(result) : undefined),
    )
  }
}
