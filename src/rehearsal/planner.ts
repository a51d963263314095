/**
 * Builds the layers that the change affects. A build can change another layer's spec, variables or artifact, so it
 * goes round, as Flux does, until nothing more changes.
 */
import type { ObjectRef } from '../findings.ts'
import { type FluxObject, isFluxKind, ownerIdOf, refOf, refOfId, sourceIdOf } from '../flux/objects.ts'
import { mapAtMost } from '../lists.ts'
import { at } from '../repo/values.ts'
import type { Builder } from './build/builder.ts'
import { type Recipe, recipeOf } from './build/recipe.ts'
import { Future } from './future.ts'
import { FIELD_MANAGER, type Live, READS_AT_ONCE } from './live.ts'
import { orderOf, type WaitsFor } from './order.ts'
import { hasApplied, type LayerPlan, lastRefusalOf } from './plan.ts'
import { type Artifacts, artifactsOf } from './source/artifacts.ts'
import type { Revisions } from './source/base.ts'
import type { Files } from './source/files.ts'

/** Far deeper than any real tree of layers. It stops one that makes a new child at every level. */
const MAX_ROUNDS = 50

interface Planning {
  source: FluxObject
  revisions: Revisions
  live: Live
  builder: Builder
  scratch: string
}

interface Round {
  future: Future
  /** Every Kustomization that the change would leave, whatever its source. */
  layers: Map<string, FluxObject>
  artifacts: Artifacts
  /** What is served now, from the base or, if there is none, from the checkout. */
  baseArtifacts: Artifacts
  converged: boolean
}

export interface Planned extends Round {
  /** By id, what a layer would build if it met the new commit before the rest of the change had reached it. */
  firstPasses: Map<string, LayerPlan>
  waitsFor: WaitsFor
}

type Draft = Omit<LayerPlan, 'next' | 'base'>

export async function planLayers(planning: Planning): Promise<Planned> {
  const planner = new Planner(planning, await planning.live.flux('Kustomization'))
  const round = await lastRound(planner)
  const waitsFor = orderOf(round.layers, planner.present.liveLayers)
  return { ...round, waitsFor, firstPasses: await planner.firstPasses(round, waitsFor) }
}

async function lastRound(planner: Planner): Promise<Round> {
  const rounds: (Round & { signature: string })[] = []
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
  return { ...(rounds.at(-1) as Round), converged: false }
}

const harmIn = ({ future }: Round): number =>
  [...future.plans.values()].reduce((sum, { next }) => sum + ('failure' in next ? 2 : 1), 0)

class Planner {
  /** A future in which nothing changes. */
  readonly present: Future
  readonly #planning: Planning
  readonly #artifacts = new Map<string, Artifacts>()
  readonly #baseRecipes = new Map<string, Promise<Recipe | undefined>>()

  constructor(planning: Planning, liveLayers: Map<string, FluxObject>) {
    this.#planning = planning
    this.present = new Future(new Map(), liveLayers)
  }

  async round(future: Future): Promise<Round> {
    const { revisions } = this.#planning
    const { liveLayers } = this.present
    const layers = future.flux('Kustomization', liveLayers)
    const artifacts = await this.#artifactsIn(future, revisions.next)
    const baseArtifacts = await this.#artifactsIn(this.present, revisions.base ?? revisions.next)

    const drafts = await mapAtMost(READS_AT_ONCE, [...layers], async ([id, wanted]) => {
      const layer = await this.#overLive(wanted, liveLayers.get(id))
      const recipe = await this.#recipe(layer, artifacts, () => future)
      if (!recipe || layer.metadata.deletionTimestamp) return []
      const draft = await this.#draft(id, recipe, future, baseArtifacts)
      // A folder that Flux has built and that we lack is no proof that nothing changes.
      const isIdle = layer.spec?.suspend || (draft.applied && (recipe.inputs.exists || recipe.inputs.incomplete))
      return isIdle && recipe.key === draft.baseRecipe?.key ? [] : [draft]
    })
    const plans = await this.#build(drafts.flat())
    return { future: new Future(plans, liveLayers), layers, artifacts, baseArtifacts, converged: true }
  }

  /**
   * Every layer sees a new commit at the same moment. Its spec, its variables and its generator are still the old
   * ones then, unless it waits for the layer that applies them.
   */
  async firstPasses({ future, layers, baseArtifacts }: Round, waitsFor: WaitsFor): Promise<Map<string, LayerPlan>> {
    const artifacts = await this.#artifactsIn(this.present, this.#planning.revisions.next)
    const affected = [...this.present.liveLayers].filter(
      ([id, live]) => future.plans.has(id) || layers.get(id) !== live,
    )
    const drafts = await mapAtMost(READS_AT_ONCE, affected, async ([id, live]) => {
      const last = future.plans.get(id)
      const layer = (waitsFor(id, ownerIdOf(live)) && (last?.layer ?? layers.get(id))) || live
      if (layer.spec?.suspend || live.metadata.deletionTimestamp) return []
      const recipe = await this.#recipe(layer, artifacts, (ref) =>
        waitsFor(id, future.layerOf(ref)) ? future : this.present,
      )
      const isLast = recipe?.key === last?.recipe.key && at(layer.spec, 'prune') === at(last?.layer.spec, 'prune')
      return !recipe || isLast ? [] : [await this.#draft(id, recipe, future, baseArtifacts)]
    })
    return this.#build(drafts.flat())
  }

  async #draft(id: string, recipe: Recipe, future: Future, baseArtifacts: Artifacts): Promise<Draft> {
    const live = this.present.liveLayers.get(id)
    const before = live ?? future.onBase(refOf(recipe.layer))
    if (before && this.#planning.revisions.base && !this.#baseRecipes.has(id)) {
      this.#baseRecipes.set(
        id,
        this.#recipe(before, baseArtifacts, () => this.present),
      )
    }
    const revision = live && (await this.#revisionOf(live))
    return {
      id,
      layer: recipe.layer,
      live,
      applied: live !== undefined && hasApplied(live, revision),
      refusal: live && lastRefusalOf(live, revision),
      recipe,
      baseRecipe: await this.#baseRecipes.get(id),
    }
  }

  async #build(drafts: Draft[]): Promise<Map<string, LayerPlan>> {
    const { builder } = this.#planning
    const differing = drafts.flatMap(({ recipe, baseRecipe }) =>
      baseRecipe && baseRecipe.key !== recipe.key ? baseRecipe : [],
    )
    await builder.build(
      drafts.map(({ recipe }) => recipe),
      differing,
    )
    return new Map(
      drafts.map((draft) => [
        draft.id,
        {
          ...draft,
          next: builder.resultOf(draft.recipe),
          base: draft.baseRecipe && builder.resultOf(draft.baseRecipe),
        },
      ]),
    )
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

  /** `futureOf` says at which point a ConfigMap of variables is read. */
  async #recipe(
    layer: FluxObject,
    artifacts: Artifacts,
    futureOf: (ref: ObjectRef) => Future,
  ): Promise<Recipe | undefined> {
    const served = artifacts.get(sourceIdOf(layer) ?? '')
    if (!served) return undefined
    return recipeOf(layer, served, async (name) => {
      const ref: ObjectRef = { group: '', kind: 'ConfigMap', namespace: layer.metadata.namespace, name }
      const live = await this.#planning.live.get(ref)
      const map = futureOf(ref).object(ref, live === 'unreadable' ? undefined : live)
      return map ? ((map.data ?? {}) as Record<string, string>) : live === 'unreadable' ? live : undefined
    })
  }

  async #artifactsIn(future: Future, files: Files): Promise<Artifacts> {
    const { live, scratch, revisions } = this.#planning
    const side = files === revisions.next ? 'next' : 'base'
    const source = future.object(refOf(this.#planning.source), this.#planning.source) ?? this.#planning.source
    const generators = [...future.flux('ArtifactGenerator', await live.flux('ArtifactGenerator')).values()]
    const key = JSON.stringify([side, source.spec, generators.map(({ metadata, spec }) => [metadata.namespace, spec])])
    if (!this.#artifacts.has(key)) this.#artifacts.set(key, artifactsOf(files, source, generators, scratch))
    return this.#artifacts.get(key) as Artifacts
  }
}
