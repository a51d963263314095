/** Answers "what exists now?" with no cluster: it builds every layer of the base, and takes them all for applied. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxKind, type FluxObject, objectId } from '../../flux/objects.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import { append } from '../../lists.ts'
import type { Settings } from '../../settings/settings.ts'
import { isFlux, seemsNamespaced } from '../kinds.ts'
import { isSameBranch } from '../source/artifacts.ts'
import type { ClusterFolder } from '../source/clusters.ts'
import type { Current, GroupKind, MetadataQuery } from '../view.ts'
import { wellFormed } from './after-change.ts'
import { isBuilt } from './builder.ts'
import { type LayerInputs, settleLayers } from './layers.ts'
import { type BuiltObject, refOfBuilt } from './output.ts'
import { fluxObject, rootOf } from './root-layer.ts'

type Capabilities = Pick<Settings, 'kubeVersion' | 'apiVersions'>

const READY = [{ type: 'Ready', status: 'True' }]

type Inputs = Omit<LayerInputs, 'current' | 'source'>

/** A cluster that holds nothing but its root Kustomization and its source, as after `flux bootstrap`. */
export async function bootstrapped(cluster: ClusterFolder, inputs: Inputs, settings: Settings) {
  const { source: named } = settings
  const { root, source } = await rootOf(cluster, { ...inputs, current: new BuiltCluster([], settings), named })
  const seed = [...(named ? [fluxObject(idOf(named))] : []), source, root] as unknown as BuiltObject[]
  const servesCheckout = (other: FluxObject) =>
    objectId(other) === (named && idOf(named)) || isSameBranch(other, source)
  return { ...cluster, seed, source, servesCheckout, current: new BuiltCluster(seed, settings) }
}

type Bootstrapped = Awaited<ReturnType<typeof bootstrapped>>

export async function clusterOfBase(start: Bootstrapped, inputs: Inputs, settings: Settings) {
  const { seed, source, servesCheckout, instance } = start
  const revisions = { next: inputs.revisions.base ?? new Map() }
  const { after, layers } = await settleLayers({ ...inputs, ...start, revisions })

  const declared = [...after.declared.values()]
    .filter(({ by }) => !by.layer.spec?.kubeConfig)
    .map(({ object }) => object)
  const applied = [...layers].map(([id, layer]) => {
    const build = after.affected.get(id)?.next
    const inventory = isBuilt(build) ? { entries: [...build.objects.keys()].map((id) => ({ id })) } : undefined
    return { ...layer, status: { conditions: READY, inventory } } as unknown as BuiltObject
  })
  const releases = declared
    .filter((object) => isFlux(refOfBuilt(object), 'HelmRelease'))
    .map((release) => ({ ...release, status: { conditions: READY } }))
  const objects = [...seed, ...declared, ...applied, ...releases]
  const current = new BuiltCluster(
    objects.map((it) => (instance && isOfBootstrap(it, seed) ? takenOver(it) : it)),
    settings,
  )
  return {
    current,
    servesCheckout,
    source: (await current.flux(source.kind)).get(objectId(source)) ?? source,
    /** The ids of the layers whose objects are unknown, and with them any layers among those. */
    unbuilt: [...after.affected.values()].filter(({ next }) => !isBuilt(next)).map(({ id }) => id),
  }
}

const isOfBootstrap = (object: BuiltObject, seed: BuiltObject[]) =>
  object.metadata.labels?.['app.kubernetes.io/part-of'] === 'flux' ||
  seed.some((it) => idOf(refOfBuilt(it)) === idOf(refOfBuilt(object)))

/** The Flux Operator marks what it takes over from `flux bootstrap`, so that those files can leave Git. */
const takenOver = (object: BuiltObject): BuiltObject => ({
  ...object,
  metadata: {
    ...object.metadata,
    labels: { ...object.metadata.labels, [`${FLUX_GROUPS.Kustomization}/prune`]: 'disabled' },
  },
})

class BuiltCluster implements Current {
  /** By inventory id. Of two objects with one id, the later is kept. */
  readonly #objects: Map<string, BuiltObject>
  readonly #byKind = new Map<string, BuiltObject[]>()
  readonly #flux = new Map<FluxKind, Map<string, FluxObject>>()
  readonly #capabilities: Capabilities

  constructor(objects: BuiltObject[], capabilities: Capabilities) {
    this.#objects = new Map(objects.map((object) => [inventoryId(refOfBuilt(object)), object]))
    for (const object of this.#objects.values()) append(this.#byKind, object.kind, object)
    this.#capabilities = capabilities
  }

  /** What Git lacks may exist all the same. */
  async get(ref: ObjectRef): Promise<BuiltObject | 'unreadable'> {
    return this.#objects.get(inventoryId(ref)) ?? 'unreadable'
  }

  async list({ group, kind }: GroupKind, namespace?: string): Promise<BuiltObject[]> {
    const isAsked = (ref: ObjectRef) => ref.group === group && ref.namespace === (namespace ?? ref.namespace)
    return (this.#byKind.get(kind) ?? []).filter((object) => isAsked(refOfBuilt(object)))
  }

  async find(kind: GroupKind, { namespace, name, labels = {} }: MetadataQuery): Promise<KubeObject[]> {
    return (await this.list(kind, namespace)).filter(
      ({ metadata }) =>
        metadata.name === (name ?? metadata.name) &&
        Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value),
    )
  }

  async flux(kind: FluxKind): Promise<Map<string, FluxObject>> {
    const objects = () => (this.#byKind.get(kind) ?? []).filter((it) => isFlux(refOfBuilt(it), kind)).map(wellFormed)
    const known = this.#flux.get(kind) ?? new Map(objects().map((object) => [objectId(object), object]))
    this.#flux.set(kind, known)
    return known
  }

  /** The answer must not depend on the CRDs built so far, or one object would have two ids. */
  async isNamespaced(kind: GroupKind): Promise<boolean | undefined> {
    return seemsNamespaced(kind) ? undefined : false
  }

  async capabilities() {
    const { kubeVersion, apiVersions } = this.#capabilities
    return { kubeVersion, apiVersions: apiVersions.length > 0 ? apiVersions : undefined }
  }
}
