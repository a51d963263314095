/** Builds each recipe once, in as few runs of flux as keep the processors busy. */
import { availableParallelism } from 'node:os'
import { inventoryId, inventoryOf } from '../../flux/inventory.ts'
import { FLUX_GROUPS, objectId, ownerIdOf } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import type { Retrier } from '../attempt/retrier.ts'
import type { Live } from '../live.ts'
import { type FluxOptions, runBuild } from './flux.ts'
import { type BuiltObject, digestOf, type Printed, refOfBuilt, typeOfBuilt } from './output.ts'
import { type NoBuild, obstacleTo, type Recipe } from './recipe.ts'

export interface Built {
  /** By inventory id. */
  objects: Map<string, BuiltObject>
  digest: string
  /** The first variable that is not set, and that Flux would replace with nothing. */
  unset?: string
}

export type BuildResult = Built | NoBuild

export const isBuilt = (result?: BuildResult): result is Built => result !== undefined && 'objects' in result
export const unsetVariableIn = (message: string) => /variable not set \(strict mode\): "(\w+)"/.exec(message)?.[1]

const PARALLEL = Math.max(2, availableParallelism())
/** A run that fails is split in two, so this bounds the work that is lost. */
const LARGEST_RUN = 64

const failureOf = (message: string) => ({ kind: 'Kustomization', reason: 'BuildFailed', message })

export class Builder {
  readonly #results = new Map<string, BuildResult>()
  readonly #live: Live
  readonly #retrier: Retrier
  readonly #options: FluxOptions

  constructor(live: Live, retrier: Retrier, scratch: string, signal: AbortSignal) {
    this.#live = live
    this.#retrier = retrier
    this.#options = { scratch, signal, strict: true }
  }

  resultOf({ key }: Recipe): BuildResult {
    return this.#results.get(key) as BuildResult
  }

  /** Each list may have a layer once, since its labels tell whose an object is. */
  async build(...lists: Recipe[][]): Promise<void> {
    const runs = lists.flatMap((recipes) => {
      const due = recipes.filter((recipe) => {
        const known = this.#results.get(recipe.key) ?? obstacleTo(recipe)
        if (known) this.#results.set(recipe.key, known)
        return !known
      })
      // A shared run would go on to a layer's children, with the wrong files and variables.
      const isParent = ({ layer }: Recipe) =>
        inventoryOf(layer).some((id) => id.endsWith(`_${FLUX_GROUPS.Kustomization}_Kustomization`))
      const leaves = due.filter((recipe) => !isParent(recipe))
      const size = Math.min(Math.ceil(leaves.length / PARALLEL), LARGEST_RUN)
      const shared = leaves.flatMap((_recipe, index) => (index % size === 0 ? [leaves.slice(index, index + size)] : []))
      return [...due.filter(isParent).map((recipe) => [recipe]), ...shared]
    })
    await mapAtMost(PARALLEL, runs, (run) => this.#run(run))
  }

  async #run(recipes: Recipe[]): Promise<void> {
    if (recipes.length === 1) {
      const [recipe] = recipes as [Recipe]
      this.#results.set(recipe.key, await this.#buildAlone(recipe))
      return
    }
    const printed = await runBuild(recipes, this.#options)
    if (typeof printed === 'string') {
      await this.#run(recipes.slice(0, recipes.length >> 1))
      return this.#run(recipes.slice(recipes.length >> 1))
    }
    for (const recipe of recipes) {
      const id = objectId(recipe.layer)
      const own = printed.filter(({ object }) => ownerIdOf(object) === id)
      this.#results.set(recipe.key, await this.#finish(recipe, own))
    }
  }

  async #buildAlone(recipe: Recipe): Promise<BuildResult> {
    const attempt = (strict: boolean) =>
      this.#retrier.repeat(
        objectId(recipe.layer),
        () => runBuild([recipe], { ...this.#options, strict }),
        (result) => (typeof result === 'string' ? failureOf(result) : undefined),
      )
    let printed = await attempt(true)
    const unset = typeof printed === 'string' ? unsetVariableIn(printed) : undefined
    if (unset && !(await this.#live.substitutesStrictly())) printed = await attempt(false)
    return typeof printed === 'string'
      ? { failure: failureOf(printed) }
      : { ...(await this.#finish(recipe, printed)), unset }
  }

  async #finish({ spec }: Recipe, printed: Printed[]): Promise<Built> {
    const objects = new Map<string, BuiltObject>()
    for (const { object } of printed) {
      const { metadata } = object
      for (const field of ['labels', 'annotations'] as const) {
        const common = at(spec, 'commonMetadata', field)
        if (common) metadata[field] = { ...metadata[field], ...common }
      }
      // Kustomize gives a namespace to every kind that it doesn't know, and the API server drops it.
      if ((await this.#live.resource(typeOfBuilt(object)))?.namespaced === false) delete metadata.namespace
      objects.set(inventoryId(refOfBuilt(object)), object)
    }
    return { objects, digest: digestOf(printed) }
  }
}
