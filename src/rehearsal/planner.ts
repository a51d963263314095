/**
 * Builds the layers that the change affects. A build can change another layer's spec, variables or artifact, so it
 * goes round, as Flux does, until nothing more changes.
 */
import type { ObjectRef } from '../findings.ts'
import { type FluxObject, isFluxKind, refOf, refOfId, sourceIdOf } from '../flux/objects.ts'
import { mapAtMost } from '../lists.ts'
import { at } from '../repo/values.ts'
import type { Builder } from './build/builder.ts'
import { type Recipe, recipeOf } from './build/recipe.ts'
import { Future } from './future.ts'
import { FIELD_MANAGER, type Live, READS_AT_ONCE } from './live.ts'
import { hasApplied, type LayerPlan } from './plan.ts'
import { type Artifacts, artifactsOf } from './source/artifacts.ts'
import type { Revisions } from './source/base.ts'
import type { Files } from './source/files.ts'

/** Far deeper than any real tree of layers. It stops one that makes a new child at every level. */
const MAX_ROUNDS = 50

export interface Planning {
  source: FluxObject
  revisions: Revisions
  live: Live
  builder: Builder
  scratch: string
}

export interface Planned {
  future: Future
  /** Every Kustomization that the change would leave, whatever its source. */
  layers: Map<string, FluxObject>
  artifacts: Artifacts
  /** What is served now, from the base or, if there is none, from the checkout. */
  baseArtifacts: Artifacts
  converged: boolean
}

export async function planLayers(planning: Planning): Promise<Planned> {
  const planner = new Planner(planning, await planning.live.flux('Kustomization'))
  const rounds: (Planned & { signature: string })[] = []
  let future = planner.present
  while (rounds.length < MAX_ROUNDS) {
    const round = await planner.round(future)
    future = round.future
    const signature = [...future.plans.values()]
      .map(({ recipe, layer }) => recipe.key + JSON.stringify(layer.spec))
      .join()
    const first = rounds.findIndex((earlier) => earlier.signature === signature)
    rounds.push({ ...round, signature })
    // A layer that breaks or deletes itself undoes its own change in the next round. Flux would stay broken.
    if (first >= 0) return rounds.slice(first + 1).reduce((a, b) => (harmIn(b) >= harmIn(a) ? b : a))
  }
  return { ...(rounds.at(-1) as Planned), converged: false }
}

const harmIn = ({ future }: Planned): number =>
  [...future.plans.values()].reduce((sum, { next }) => sum + ('failure' in next ? 2 : 1), 0)

class Planner {
  /** A future in which nothing changes. */
  readonly present: Future
  readonly #planning: Planning
  readonly #artifacts = new Map<string, Artifacts>()
  readonly #recipes = new Map<string, Promise<Recipe | undefined>>()

  constructor(planning: Planning, liveLayers: Map<string, FluxObject>) {
    this.#planning = planning
    this.present = new Future(new Map(), liveLayers)
  }

  async round(future: Future): Promise<Planned> {
    const { revisions, builder } = this.#planning
    const { liveLayers } = this.present
    const layers = future.flux('Kustomization', liveLayers)
    const artifacts = await this.#artifactsIn(future, 'next', revisions.next)
    const baseArtifacts = await this.#artifactsIn(
      this.present,
      revisions.base ? 'base' : 'next',
      revisions.base ?? revisions.next,
    )

    const drafts = await mapAtMost(READS_AT_ONCE, [...layers], async ([id, wanted]) => {
      const live = liveLayers.get(id)
      const layer = await this.#overLive(wanted, live)
      const recipe = await this.#recipe(layer, artifacts, future)
      if (!recipe || layer.metadata.deletionTimestamp) return []
      if (live && revisions.base && !this.#recipes.has(id))
        this.#recipes.set(id, this.#recipe(live, baseArtifacts, this.present))
      const baseRecipe = await this.#recipes.get(id)
      const applied = live !== undefined && hasApplied(live, await this.#revisionOf(live))
      // A folder that Flux has built and that we lack is no proof that nothing changes.
      const isIdle = layer.spec?.suspend || (applied && (recipe.inputs.exists || recipe.inputs.incomplete))
      return isIdle && recipe.key === baseRecipe?.key ? [] : [{ id, layer, live, applied, recipe, baseRecipe }]
    }).then((lists) => lists.flat())

    const differing = drafts.flatMap(({ recipe, baseRecipe }) =>
      baseRecipe && baseRecipe.key !== recipe.key ? baseRecipe : [],
    )
    await builder.build(
      drafts.map(({ recipe }) => recipe),
      differing,
    )
    const plans = drafts.map((draft): [string, LayerPlan] => [
      draft.id,
      { ...draft, next: builder.resultOf(draft.recipe), base: draft.baseRecipe && builder.resultOf(draft.baseRecipe) },
    ])
    return { future: new Future(new Map(plans), liveLayers), layers, artifacts, baseArtifacts, converged: true }
  }

  async #revisionOf(layer: FluxObject): Promise<string | undefined> {
    const id = sourceIdOf(layer) ?? ''
    const { kind } = refOfId(id)
    return isFluxKind(kind) ? (await this.#planning.live.flux(kind)).get(id)?.status?.artifact?.revision : undefined
  }

  /** A layer keeps its status, and a suspension that did not come from Git. */
  async #overLive(wanted: FluxObject, live?: FluxObject): Promise<FluxObject> {
    if (!live || wanted === live) return wanted
    const layer = { ...wanted, status: live.status }
    if (!live.spec?.suspend || wanted.spec?.suspend !== undefined) return layer
    const whole = await this.#planning.live.get(refOf(live))
    const entries = typeof whole === 'object' ? (whole.metadata.managedFields ?? []) : []
    const fromGit = entries.some(
      ({ manager, fieldsV1 }) => manager === FIELD_MANAGER && at(fieldsV1, 'f:spec', 'f:suspend'),
    )
    return { ...layer, spec: { ...layer.spec, suspend: !fromGit } }
  }

  async #recipe(layer: FluxObject, artifacts: Artifacts, future: Future): Promise<Recipe | undefined> {
    const served = artifacts.get(sourceIdOf(layer) ?? '')
    if (!served) return undefined
    return recipeOf(layer, served, async (name) => {
      const ref: ObjectRef = { group: '', kind: 'ConfigMap', namespace: layer.metadata.namespace, name }
      const live = await this.#planning.live.get(ref)
      const map = future.object(ref, live === 'unreadable' ? undefined : live)
      return map ? ((map.data ?? {}) as Record<string, string>) : live === 'unreadable' ? live : undefined
    })
  }

  async #artifactsIn(future: Future, side: string, files: Files): Promise<Artifacts> {
    const { live, scratch } = this.#planning
    const source = future.object(refOf(this.#planning.source), this.#planning.source) ?? this.#planning.source
    const generators = [...future.flux('ArtifactGenerator', await live.flux('ArtifactGenerator')).values()]
    const key = JSON.stringify([side, source.spec, generators.map(({ metadata, spec }) => [metadata.namespace, spec])])
    if (!this.#artifacts.has(key)) this.#artifacts.set(key, artifactsOf(files, source, generators, scratch))
    return this.#artifacts.get(key) as Artifacts
  }
}
