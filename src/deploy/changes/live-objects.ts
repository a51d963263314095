/**
 * Looks at the metadata of a layer's objects, for steps 2 to 4: whether they exist, how old they are, and when Flux
 * last wrote them.
 */
import type { ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { type FluxObject, objectId, refOf, timeOf } from '../../flux/objects.ts'
import { type ApplierKind, applierIdOf, FIELD_MANAGERS, HOOK, labelSelectorOf } from '../../flux/ownership.ts'
import { isReleasing } from '../../flux/release.ts'
import { type ApiError, isSecret, type Metadata } from '../../kube/cluster.ts'
import type { ClusterView, Seen } from '../../kube/view.ts'
import { append } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { ruleOf } from '../../workloads/index.ts'
import { type LabelSelector, selectorText, type TemplateRevision } from '../../workloads/objects.ts'
import { revisionsOf, type Templated } from '../../workloads/templates.ts'

type Kind = Omit<ObjectRef, 'name'>

/** A release's workloads are read whole, and of all else only the metadata. */
export type LiveObject = Templated & { object: ObjectRef }

export interface LayerObjects {
  /** The objects that the layer applied last, by inventory id. */
  found: Map<string, LiveObject>
  /** The kinds of its inventory that could not be read, and why. */
  unread: Map<string, string>
  refusals: ApiError[]
  /** Some kind of its inventory has yet to be listed. */
  isLoading: boolean
}

export const createdAt = ({ creationTimestamp }: Metadata): number => timeOf(creationTimestamp)

const writesOf = ({ managedFields = [] }: Metadata, applier: string) =>
  managedFields.filter(({ manager, subresource }) => !subresource && manager === FIELD_MANAGERS[applier as ApplierKind])

/** When a Kustomization, or a HelmRelease, last changed the object. A pass that changes nothing leaves the time alone. */
export const writtenAt = (metadata: Metadata, applier: string): number =>
  Math.max(createdAt(metadata), ...writesOf(metadata, applier).map(({ time }) => timeOf(time) || 0))

/** An operator may copy Flux's labels to what it makes, so the layer must also be among the object's writers. */
export const isAppliedBy = (metadata: Metadata, layer: FluxObject): boolean =>
  applierIdOf(metadata, layer.kind as ApplierKind) === objectId(layer) &&
  (!metadata.managedFields || writesOf(metadata, layer.kind).length > 0)

/** Makes a read, unless the kind is out of reach. `unread` says why there is no answer. */
function attempt<T>({ group, kind }: Kind, layer: FluxObject, read: () => Seen<T>): Seen<T> & { unread?: string } {
  if (layer.spec?.kubeConfig) return { unread: 'it is in another cluster' }
  if (isSecret({ group, kind })) return { unread: 'the gate reads no Secrets' }
  if (group === undefined) return { unread: "Flux's Event does not name its API group" }
  const seen = read()
  if (seen.refusal) return { ...seen, unread: `the gate may not read ${seen.refusal.request.resource}` }
  return seen.loading ? { ...seen, unread: 'the run ended before it was read' } : seen
}

/** With neither `metadata` nor `unread`, the object does not exist. */
export type LookedUp = { metadata?: Metadata; unread?: string }

export function lookUp(view: ClusterView, object: ObjectRef, layer: FluxObject): LookedUp {
  const { value, unread } = attempt(object, layer, () => view.get(object, { metadataOnly: true, once: true }))
  return { metadata: value?.metadata, unread }
}

/** Lists each kind of an inventory by the layer's labels. `guesses` are further kinds, which the layer may not have. */
export function layerObjects(view: ClusterView, layer: FluxObject, held: ObjectRef[], guesses: Kind[]): LayerObjects {
  const result: LayerObjects = { found: new Map(), unread: new Map(), refusals: [], isLoading: false }
  const labelSelector = labelSelectorOf(refOf(layer))
  const byKind = new Map<string, [Kind, ...Kind[]]>()
  for (const each of [...held, ...guesses]) append(byKind, `${each.group}/${each.kind}`, each)

  for (const all of byKind.values()) {
    const { group = '', kind } = all[0]
    const known = all.filter((it): it is ObjectRef => 'name' in it)
    const namespace = known.every((it) => it.namespace === all[0].namespace) ? all[0].namespace : undefined
    const metadataOnly = layer.kind !== 'HelmRelease' || !ruleOf(all[0])?.revisions
    const options = { metadataOnly, once: !isReleasing(layer), isGuess: known.length === 0 }
    const list = attempt(all[0], layer, () => view.list({ group, kind, namespace, labelSelector, ...options }))
    // For a custom kind, an account may have only `get`.
    const canGet = list.refusal && known[0] && ruleOf(all[0])?.optional && !lookUp(view, known[0], layer).unread
    if (list.refusal) result.refusals.push(list.refusal)
    if (list.loading && known[0]) result.isLoading = true
    if (list.unread && known[0] && !canGet) result.unread.set(kind, list.unread)
    for (const { metadata, ...rest } of canGet ? known.map((it) => lookUp(view, it, layer)) : (list.value ?? [])) {
      // A chart's tests are Helm's to judge.
      if (!metadata || !isAppliedBy(metadata, layer) || /\btest/.test(metadata.annotations?.[HOOK] ?? '')) continue
      const object = { group, kind, namespace: metadata.namespace, name: metadata.name }
      result.found.set(inventoryId(object), { ...rest, object, metadata })
    }
  }
  return result
}

/** A workload's pod templates, newest first. There are none while they are being read. */
export function readRevisions(object: ObjectRef, workload: Templated, view: ClusterView): TemplateRevision[] {
  const kind = ruleOf(object)?.revisions
  const labelSelector = selectorText(at(workload.spec, 'selector') as LabelSelector)
  const selection = kind && { group: 'apps', kind, namespace: object.namespace, labelSelector, once: true }
  return revisionsOf(workload, (selection && view.list<TemplateRevision>(selection).value) ?? [])
}
