/**
 * The first half of the build stage: finds the layers that the change affects, and builds each on the base and with
 * the change. One build can alter another layer's spec, variables or artifact, so it goes round until nothing changes.
 */
import type { ObjectRef } from '../../findings.ts'
import {
  type FluxKind,
  type FluxObject,
  isFluxKind,
  objectId,
  ownerIdOf,
  refOf,
  refOfId,
  sourceIdOf,
} from '../../flux/objects.ts'
import { FIELD_MANAGERS, prunes } from '../../flux/ownership.ts'
import { mapAtMost } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { type Artifacts, artifactsOf, SERVING_KINDS } from '../source/artifacts.ts'
import type { Revisions } from '../source/base.ts'
import type { Files } from '../source/files.ts'
import { type Current, READS_AT_ONCE, readable } from '../view.ts'
import { type AffectedLayer, hasApplied, lastRefusalOf } from './affected-layer.ts'
import { AfterChange } from './after-change.ts'
import type { Builder } from './builder.ts'
import { orderOf, type WaitsFor } from './order.ts'
import { type Recipe, recipeOf } from './recipe.ts'

/** No real tree of layers is this deep. The limit stops one that makes a new child at every level. */
const MAX_ROUNDS = 50

export interface LayerInputs {
  source: FluxObject
  /** Whether a further source serves this repository too. With a cluster none does, since each has its own revision. */
  servesCheckout?(other: FluxObject): boolean
  revisions: Revisions
  current: Current
  builder: Builder
  scratch: string
  /** Limits which layers are built. By default, all that the change may affect are. */
  only?(recipe: Recipe): boolean
}

/** The state that Flux would settle in. */
export interface SettledLayers {
  after: AfterChange
  /** Every Kustomization that the change would leave, whatever its source. */
  layers: Map<string, FluxObject>
  artifacts: Artifacts
  /** The artifacts of the base or, if there is none, of the checkout. */
  baseArtifacts: Artifacts
  /** It is false if the layers were still changing after the last round. */
  converged: boolean
}

export interface BuiltLayers extends SettledLayers {
  /** What a layer would build if it met the new commit before its new spec, variables or artifact, by id. */
  firstPasses: Map<string, AffectedLayer>
  waitsFor: WaitsFor
  /** Builds layers that the change leaves alone, for the objects in them that a release is rendered from. */
  buildUnaffected(ids: string[]): Promise<AffectedLayer[]>
}

export async function buildLayers(inputs: LayerInputs): Promise<BuiltLayers> {
  const rounds = new Rounds(inputs, await inputs.current.flux('Kustomization'))
  const settled = await rounds.settle()
  const waitsFor = orderOf(settled.layers, settled.after.liveLayers)
  return {
    ...settled,
    waitsFor,
    firstPasses: await rounds.firstPasses(settled, waitsFor),
    buildUnaffected: (ids) => rounds.buildUnaffected(settled, ids),
  }
}

export const settleLayers = async (inputs: LayerInputs): Promise<SettledLayers> =>
  new Rounds(inputs, await inputs.current.flux('Kustomization')).settle()

type Unbuilt = Omit<AffectedLayer, 'next' | 'base'>

/** A failed build weighs more than one that succeeds, and either more than a layer that is left alone. */
const weightOf = ({ after }: SettledLayers): number =>
  [...after.affected.values()].reduce((sum, { next }) => sum + ('failure' in next ? 2 : 1), 0)

class Rounds {
  readonly #inputs: LayerInputs
  /** The cluster with no change made. */
  readonly #unchanged: AfterChange
  readonly #artifacts = new Map<string, Artifacts>()
  readonly #baseRecipes = new Map<string, Promise<Recipe | undefined>>()

  constructor(inputs: LayerInputs, liveLayers: Map<string, FluxObject>) {
    this.#inputs = inputs
    this.#unchanged = new AfterChange(new Map(), liveLayers)
  }

  async settle(): Promise<SettledLayers> {
    const rounds: (SettledLayers & { signature: string })[] = []
    while (rounds.length < MAX_ROUNDS) {
      const round = await this.#round(rounds.at(-1)?.after ?? this.#unchanged)
      const signature = [...round.after.affected.values()]
        .map(({ recipe, layer }) => recipe.key + JSON.stringify(layer.spec))
        .join()
      const first = rounds.findIndex((earlier) => earlier.signature === signature)
      rounds.push({ ...round, signature })
      // A layer that breaks or deletes itself undoes its own change in the next round, whereas Flux would stay broken.
      if (first >= 0) return rounds.slice(first + 1).reduce((a, b) => (weightOf(b) >= weightOf(a) ? b : a))
    }
    return { ...(rounds.at(-1) as SettledLayers), converged: false }
  }

  /**
   * Every layer sees a new commit at the same moment. Its spec, its variables and its generator are still the old
   * ones then, unless it waits for the layer that applies them.
   */
  async firstPasses({ after, layers, baseArtifacts }: SettledLayers, waitsFor: WaitsFor) {
    const artifacts = await this.#artifactsIn(this.#unchanged, this.#inputs.revisions.next)
    const candidates = [...after.liveLayers].filter(([id, live]) => after.affected.has(id) || layers.get(id) !== live)
    const unbuilt = await mapAtMost(READS_AT_ONCE, candidates, async ([id, live]) => {
      const last = after.affected.get(id)
      const layer = (waitsFor(id, ownerIdOf(live)) && (last?.layer ?? layers.get(id))) || live
      if (layer.spec?.suspend || live.metadata.deletionTimestamp) return []
      const recipe = await this.#recipe(layer, artifacts, (ref) =>
        waitsFor(id, after.layerOf(ref)) ? after : this.#unchanged,
      )
      const isLikeLast = last && recipe?.key === last.recipe.key && prunes(layer) === prunes(last.layer)
      return !recipe || isLikeLast ? [] : [await this.#describe(id, recipe, after, baseArtifacts)]
    })
    return this.#build(unbuilt.flat())
  }

  async buildUnaffected({ after, layers, artifacts, baseArtifacts }: SettledLayers, ids: string[]) {
    const unbuilt = await mapAtMost(READS_AT_ONCE, ids, async (id) => {
      const layer = layers.get(id)
      const recipe = layer && (await this.#recipe(layer, artifacts, () => after))
      return recipe ? [await this.#describe(id, recipe, after, baseArtifacts)] : []
    })
    return [...(await this.#build(unbuilt.flat())).values()]
  }

  /** Builds the layers whose inputs differ from the base's, given what the previous round found. */
  async #round(previous: AfterChange): Promise<SettledLayers> {
    const { revisions, only } = this.#inputs
    const { liveLayers } = previous
    const layers = previous.flux('Kustomization', liveLayers)
    const artifacts = await this.#artifactsIn(previous, revisions.next)
    const baseArtifacts = await this.#artifactsIn(this.#unchanged, revisions.base ?? revisions.next)

    const unbuilt = await mapAtMost(READS_AT_ONCE, [...layers], async ([id, declared]) => {
      const layer = await this.#withLiveState(declared, liveLayers.get(id), previous)
      const recipe = await this.#recipe(layer, artifacts, () => previous)
      if (!recipe || layer.metadata.deletionTimestamp || only?.(recipe) === false) return []
      const described = await this.#describe(id, recipe, previous, baseArtifacts)
      // If Flux has built a folder that we lack, equal recipes are no proof that nothing changes.
      const isIdle = layer.spec?.suspend || (described.applied && (recipe.inputs.exists || recipe.inputs.incomplete))
      return isIdle && recipe.key === described.baseRecipe?.key ? [] : [described]
    })
    const after = new AfterChange(await this.#build(unbuilt.flat()), liveLayers)
    return { after, layers, artifacts, baseArtifacts, converged: true }
  }

  async #describe(id: string, recipe: Recipe, after: AfterChange, baseArtifacts: Artifacts): Promise<Unbuilt> {
    const live = after.liveLayers.get(id)
    const before = live ?? after.onBase(refOf(recipe.layer))
    if (before && this.#inputs.revisions.base && !this.#baseRecipes.has(id)) {
      const baseRecipe = this.#recipe(before, baseArtifacts, () => this.#unchanged)
      this.#baseRecipes.set(id, baseRecipe)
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

  async #build(unbuilt: Unbuilt[]): Promise<Map<string, AffectedLayer>> {
    const { builder, current } = this.#inputs
    const recipes = unbuilt.map(({ recipe }) => recipe)
    const baseRecipes = unbuilt.flatMap(({ recipe, baseRecipe }) =>
      baseRecipe && baseRecipe.key !== recipe.key ? baseRecipe : [],
    )
    await builder.build(recipes, baseRecipes)
    const built = await mapAtMost(READS_AT_ONCE, unbuilt, async (each): Promise<AffectedLayer> => {
      const { applied, recipe, baseRecipe } = each
      // If Flux has applied a base with an unset variable, it is not strict, whatever we can see of its arguments.
      const lenient = applied && baseRecipe && builder.hasUnsetVariable(baseRecipe)
      const base = baseRecipe && (await builder.resultOf(baseRecipe, current, lenient))
      return { ...each, base, next: await builder.resultOf(recipe, current, lenient) }
    })
    return new Map(built.map((each) => [each.id, each]))
  }

  async #revisionOf(layer: FluxObject): Promise<string | undefined> {
    const id = sourceIdOf(layer) ?? ''
    const { kind } = refOfId(id)
    return isFluxKind(kind) ? (await this.#inputs.current.flux(kind)).get(id)?.status?.artifact?.revision : undefined
  }

  /** A declared layer keeps its status, and a suspension that did not come from Git. */
  async #withLiveState(declared: FluxObject, live: FluxObject | undefined, after: AfterChange): Promise<FluxObject> {
    if (!live || declared === live) return declared
    const layer = { ...declared, status: live.status }
    if (!live.spec?.suspend || declared.spec?.suspend !== undefined) return layer
    const whole = await this.#inputs.current.get(refOf(live))
    const fromGit =
      after.onBase(refOf(live))?.spec?.suspend ||
      (typeof whole === 'object' &&
        whole.metadata.managedFields?.some(
          ({ manager, fieldsV1 }) => manager === FIELD_MANAGERS.Kustomization && at(fieldsV1, 'f:spec', 'f:suspend'),
        ))
    return { ...layer, spec: { ...layer.spec, suspend: !fromGit } }
  }

  /** `stateFor` says in which state of the cluster a ConfigMap of variables is read. */
  async #recipe(
    layer: FluxObject,
    artifacts: Artifacts,
    stateFor: (ref: ObjectRef) => AfterChange,
  ): Promise<Recipe | undefined> {
    const served = artifacts.get(sourceIdOf(layer) ?? '')
    if (!served) return undefined
    return recipeOf(layer, served, async (name) => {
      const ref: ObjectRef = { group: '', kind: 'ConfigMap', namespace: layer.metadata.namespace, name }
      const live = await this.#inputs.current.get(ref)
      const map = stateFor(ref).object(ref, readable(live))
      return map ? ((map.data ?? {}) as Record<string, string>) : live === 'unreadable' ? live : undefined
    })
  }

  async #artifactsIn(state: AfterChange, files: Files): Promise<Artifacts> {
    const { current, scratch, revisions, source: liveSource, servesCheckout } = this.#inputs
    const side = files === revisions.next ? 'next' : 'base'
    const allOf = async (kind: FluxKind) => [...state.flux(kind, await current.flux(kind)).values()]
    const others = servesCheckout ? (await Promise.all(SERVING_KINDS.map(allOf))).flat().filter(servesCheckout) : []
    const source = state.object(refOf(liveSource), liveSource) ?? liveSource
    const sources = [source, ...others.filter((it) => objectId(it) !== objectId(source))]
    const generators = await allOf('ArtifactGenerator')
    const key = JSON.stringify([side, [...sources, ...generators].map((it) => [objectId(it), it.spec])])
    if (!this.#artifacts.has(key)) this.#artifacts.set(key, artifactsOf(files, sources, generators, scratch))
    return this.#artifacts.get(key) as Artifacts
  }
}
