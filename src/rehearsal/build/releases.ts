/**
 * The second half of the build stage: finds the releases whose chart, values, source or post-renderers the change
 * touches, and has each rendered on the base and with the change.
 */

import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../../findings.ts'
import { conditionOf, isReady } from '../../flux/conditions.ts'
import { configIdsOf } from '../../flux/config.ts'
import { inventoryId, inventoryOf } from '../../flux/inventory.ts'
import { type FluxObject, isFluxKind, objectId, refOf, refOfId } from '../../flux/objects.ts'
import { snapshotsOf } from '../../flux/release.ts'
import { isSecret } from '../../kube/cluster.ts'
import { append, mapAtMost } from '../../lists.ts'
import { at, mentions, textOf } from '../../repo/values.ts'
import { mayAlter } from '../live-diff.ts'
import { type Current, READS_AT_ONCE, type View } from '../view.ts'
import { type AffectedLayer, onBaseOf } from './affected-layer.ts'
import { wellFormed } from './after-change.ts'
import { isBuilt } from './builder.ts'
import { isEncrypted } from './encrypted.ts'
import { isResumed, type ReleaseRecipe, releaseRecipeOf } from './helm/recipe.ts'
import type { Renderer, Renders } from './helm/renderer.ts'
import { isRendered, type Rendered, type RenderResult, type UnreadValue } from './helm/result.ts'
import type { BuiltLayers } from './layers.ts'
import type { BuiltObject } from './output.ts'
import { couldBe } from './stand-ins.ts'

export interface AffectedRelease {
  id: string
  /** The HelmRelease as the change leaves it. */
  release: FluxObject
  /** The HelmRelease as it is now, unless it is new. */
  live?: FluxObject
  /** Id of the layer that applies it. */
  layer: string
  recipe: ReleaseRecipe
  baseRecipe?: ReleaseRecipe
  next: RenderResult
  base?: RenderResult
  unreadValues: UnreadValue[]
  /** Its chart in Git is edited, but keeps its version. */
  unreleasedEdit: boolean
  /** helm-controller would uninstall it, and install it anew. */
  reinstalled: boolean
}

/** Why an object may come out otherwise in the cluster than in our render, if it may. */
export const doubtAbout = (rendered: Rendered, id: string): string | undefined =>
  rendered.allDependOnUnknown ?? rendered.dependsOnUnknown.get(id)

interface Inputs {
  layers: BuiltLayers
  current: Current
  renderer: Renderer
  hasBase: boolean
  liveReleases: Map<string, FluxObject>
}

const SIDES = ['base', 'next'] as const
type Side = (typeof SIDES)[number]
type BothRenders = Pick<Renders, Side>

export class Releases {
  /** Every HelmRelease that the change would leave, by id. */
  readonly after: Map<string, FluxObject>
  readonly affected = new Map<string, AffectedRelease>()
  /** The ids of the releases with values from a Secret or from a live object. Their manifests must not be shown. */
  readonly withPrivateValues = new Set<string>()
  /** The renders of live releases, by id. One that the change removes is rendered only when it is asked for. */
  readonly #onBase = new Map<string, Promise<RenderResult | undefined>>()
  /** The ids of the releases that would apply an object, by its inventory id. */
  readonly #declarers = new Map<string, string[]>()
  readonly #inputs: Inputs
  /** The layers that were built: the affected ones, and those that hold the values of an affected release. */
  readonly built: Map<string, AffectedLayer>

  constructor(inputs: Inputs) {
    this.#inputs = inputs
    this.built = new Map(inputs.layers.after.affected)
    this.after = inputs.layers.after.flux('HelmRelease', inputs.liveReleases)
  }

  async render(isSelected: (id: string) => boolean): Promise<void> {
    const { layers } = this.#inputs
    const selected = [...this.after.values()].filter((it) => isSelected(objectId(it)) && isSelected(this.#layerOf(it)))
    const touched = await mapAtMost(READS_AT_ONCE, selected, async (release) => {
      const [base, next] = await Promise.all(SIDES.map((side) => this.#recipe(release, side, 'affected')))
      if (!base || !next || base.key !== next.key) return [release]
      // Equal recipes can still differ from what is installed: when the release is resumed, or no base can be read.
      const live = this.#inputs.liveReleases.get(objectId(release))
      return isResumed(base, next) || (live && !this.#inputs.hasBase && isReinstalled(live, next, base))
        ? [release]
        : []
    })
    // A live object has its variables filled in from Secrets, so values are taken from builds wherever Git has them.
    const holders = new Set(
      touched.flat().flatMap((it) => valueHoldersOf(it).flatMap((ref) => layers.after.layerOf(ref) ?? [])),
    )
    for (const layer of await layers.buildUnaffected([...holders].filter((id) => !this.built.has(id))))
      this.built.set(layer.id, layer)

    for (const each of await Promise.all(touched.flat().map((release) => this.#render(release))))
      if (each) this.affected.set(each.id, each)
    for (const [id, release] of this.after) {
      const next = this.affected.get(id)?.next
      const ids = isRendered(next) ? next.objects.keys() : inventoryOf(this.#inputs.liveReleases.get(id) ?? {})
      if (!release.spec?.kubeConfig) for (const object of ids) append(this.#declarers, object, id)
    }
  }

  declarersOf(id: string): string[] {
    return this.#declarers.get(id) ?? []
  }

  /** Our render of what a live release has now, or why there is none. */
  onBase(live: FluxObject): Promise<RenderResult | undefined> {
    const render = async () => {
      const next = await this.#recipe(live, 'base')
      await this.#notePrivateValues(live)
      return next && (await this.#inputs.renderer.render({ next, live, running: true })).next
    }
    const id = objectId(live)
    if (!this.#onBase.has(id)) this.#onBase.set(id, render())
    return this.#onBase.get(id) as Promise<RenderResult | undefined>
  }

  /** The objects of the untouched releases whose values name this object. One that may come out otherwise is left out. */
  async objectsNaming({ namespace, name }: ObjectRef): Promise<BuiltObject[]> {
    const untouched = [...this.#inputs.liveReleases].filter(([id]) => this.after.has(id) && !this.affected.has(id))
    const objects = await mapAtMost(READS_AT_ONCE, untouched, async ([, live]) => {
      const target = textOf(at(live.spec, 'targetNamespace')) ?? live.metadata.namespace
      const recipe = target === (namespace ?? target) && !live.spec?.kubeConfig && (await this.#recipe(live, 'base'))
      const rendered = recipe && mentions(configOf(recipe), name) ? await this.onBase(live) : undefined
      return isRendered(rendered)
        ? [...rendered.objects].flatMap(([id, it]) => (doubtAbout(rendered, id) ? [] : it))
        : []
    })
    return objects.flat()
  }

  async #render(release: FluxObject): Promise<AffectedRelease | undefined> {
    const { renderer, liveReleases } = this.#inputs
    const id = objectId(release)
    const live = liveReleases.get(id)
    const [baseRecipe, recipe] = await Promise.all(SIDES.map((side) => this.#recipe(release, side)))
    if (!recipe) return undefined
    const renders = release.spec?.kubeConfig
      ? { base: undefined, next: { skipped: 'it applies to another cluster' }, unreadValues: [] }
      : await renderer.render({
          base: baseRecipe,
          next: recipe,
          live,
          running: live !== undefined && hasRendered(live),
        })
    const { base, unreadValues } = renders
    // helm-controller waits for the new chart before it uninstalls anything.
    const isHeldUp =
      release.spec?.suspend || ('failure' in renders.next && renders.next.failure.code === 'chart-missing')
    const reinstalled = live !== undefined && !isHeldUp && isReinstalled(live, recipe, baseRecipe, renders)
    if (live) this.#onBase.set(id, Promise.resolve(base))
    await this.#notePrivateValues(release)
    const unreleasedEdit = !reinstalled && isUnreleasedEdit(recipe, baseRecipe, renders)
    const isLeftAlone = unreleasedEdit && baseRecipe && isDeepStrictEqual(configOf(recipe), configOf(baseRecipe))
    const next = isLeftAlone && base ? base : renders.next
    const layer = this.#layerOf(release)
    return { id, release, live, layer, recipe, baseRecipe, base, next, unreadValues, unreleasedEdit, reinstalled }
  }

  async #notePrivateValues(release: FluxObject): Promise<void> {
    for (const ref of valueHoldersOf(release)) {
      for (const side of SIDES) {
        const used = await this.#get(ref, side)
        const isLive = this.#inputs.current.cluster && used !== this.#fromBuild(ref, side)
        if (typeof used === 'object' && (isLive || (isSecret(ref) && !isEncrypted(used))))
          this.withPrivateValues.add(objectId(release))
      }
    }
  }

  /**
   * It is undefined if the release does not exist on that side. To tell whether a recipe changes, only the ConfigMaps
   * of `affected` layers need be read, which spares a request for each of the others.
   */
  async #recipe(
    release: FluxObject,
    side: Side,
    reads: 'all' | 'affected' = 'all',
  ): Promise<ReleaseRecipe | undefined> {
    const { layers, current } = this.#inputs
    const isLeftUnread = (ref: ObjectRef) =>
      reads === 'affected' && !isFluxKind(ref.kind) && !layers.after.affected.has(layers.after.layerOf(ref) ?? '')
    const view: View = {
      get: async (ref) => (isLeftUnread(ref) ? 'unreadable' : this.#get(ref, side)),
      list: (kind, namespace) => current.list(kind, namespace),
    }
    const found = await view.get(refOf(release))
    const artifacts = side === 'base' ? layers.baseArtifacts : layers.artifacts
    return typeof found === 'object' ? releaseRecipeOf(wellFormed(found), { view, artifacts }) : undefined
  }

  /** An object on one side: from a build if there is one, and else as it is now. */
  async #get(ref: ObjectRef, side: Side): Promise<BuiltObject | 'unreadable' | undefined> {
    const { layers, current, hasBase } = this.#inputs
    const built = this.#fromBuild(ref, side)
    if (built && hasBase) return built
    // Flux's own objects are listed anyway, which spares a request for each of 800 releases.
    const listed = isFluxKind(ref.kind) && (await current.flux(ref.kind)).get(idOf(ref))
    const live = listed && !built ? (listed as unknown as BuiltObject) : await current.get(ref)
    if (typeof live !== 'object') return built ?? live
    if (built) return mayAlter(live, built) ? built : live
    return side === 'next' && layers.after.deletes(ref, live) ? undefined : live
  }

  #fromBuild(ref: ObjectRef, side: Side): BuiltObject | undefined {
    const { after } = this.#inputs.layers
    const id = inventoryId(ref)
    const layers = [after.layerOf(ref) ?? [], (after.holders.get(id) ?? []).map(objectId)].flat()
    const inBuild = (layer?: AffectedLayer) => {
      // A layer that no longer builds goes on with what it has.
      if (side === 'base' || !isBuilt(layer?.next)) return onBaseOf(layer, ref)
      return layer.next.objects.get(id)
    }
    return layers.map((layer) => inBuild(this.built.get(layer))).find(Boolean)
  }

  #layerOf(release: FluxObject): string {
    return this.#inputs.layers.after.layerOf(refOf(release)) ?? objectId(release)
  }
}

/** helm-controller uninstalls a release whose name, namespaces or chart name differ from those that it installed. */
function isReinstalled(live: FluxObject, next: ReleaseRecipe, base?: ReleaseRecipe, renders?: BothRenders): boolean {
  const [latest] = snapshotsOf(live)
  const differs = (wanted?: string, ...installed: unknown[]) => {
    const known = textOf(installed.find(Boolean))
    return wanted !== undefined && known !== undefined && !couldBe(wanted, known) && !couldBe(known, wanted)
  }
  // A repository may list a chart under another name than its own, so a listed name is only compared with another.
  const ownName = isRendered(renders?.next) ? renders.next.chart.name : next.chart.inRepository && next.chart.name
  const isRenamed = ownName
    ? differs(ownName, latest?.chartName, isRendered(renders?.base) ? renders.base.chart.name : base?.chart.name)
    : differs(next.chart.name, base?.chart.name)
  return (
    differs(next.releaseName, at(latest, 'name'), base?.releaseName) ||
    differs(next.namespace, at(latest, 'namespace'), base?.namespace) ||
    differs(next.storageNamespace, at(live.status, 'storageNamespace'), base?.storageNamespace) ||
    (isRenamed && at(next.release.spec, 'upgrade', 'chartNameChangeStrategy') !== 'InPlaceUpdate')
  )
}

/** Whether Flux could render the release as it is now. One that is unhealthy, or still upgrading, got that far too. */
function hasRendered(live: FluxObject): boolean {
  const [latest] = snapshotsOf(live)
  const isStored =
    latest !== undefined &&
    latest.chartVersion === live.status?.lastAttemptedRevision &&
    at(latest, 'configDigest') === at(live.status, 'lastAttemptedConfigDigest')
  return isReady(live) || (isStored && !/Source|Artifact|Values/.test(conditionOf(live, 'Ready')?.reason ?? ''))
}

/** Whether the cluster has what the base renders. After a failed upgrade, or while suspended, it may have an older one. */
export const isSettled = (live?: FluxObject): boolean =>
  live !== undefined && !live.spec?.suspend && conditionOf(live, 'Ready')?.status !== 'False'

/** The release itself, and the ConfigMaps and Secrets of its `valuesFrom`. */
const valueHoldersOf = (release: FluxObject): ObjectRef[] => [
  refOf(release),
  ...configIdsOf(release).map((id) => ({ ...refOfId(id), group: '' })),
]

/** With `valuesFiles`, Flux adds the HelmChart's generation to the version, so a new spec is a new version. */
function isUnreleasedEdit(next: ReleaseRecipe, base: ReleaseRecipe | undefined, renders: BothRenders): boolean {
  const [before, after] = [base?.chart.inRepository, next.chart.inRepository]
  if (!base || !before || !after || after.everyRevision) return false
  // The version of a packaged chart is known only once it is unpacked.
  const versionOf = (chart: typeof after, result?: RenderResult) =>
    chart.version ?? (isRendered(result) ? result.chart.version : undefined)
  const version = versionOf(after, renders.next)
  if (version === undefined || version !== versionOf(before, renders.base)) return false
  const [old, asked] = [base, next].map(({ origin, chart }) =>
    'kind' in origin && origin.valuesFiles.length > 0 ? [chart.inRepository?.path, origin.valuesFiles] : [],
  )
  return before.filesKey !== after.filesKey && isDeepStrictEqual(old, asked)
}

/** These are all that helm-controller compares, beside the chart's name and version, to decide on an upgrade. */
const configOf = ({ values, release: { spec } }: ReleaseRecipe): unknown[] => [
  'merged' in values ? values.merged : values,
  at(spec, 'postRenderers'),
  at(spec, 'commonMetadata'),
]
