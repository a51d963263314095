/** What a layer wrote, by the objects themselves: the time of Flux's entry in their `managedFields`. */
import type { ObjectRef } from '../../findings.ts'
import { timeOf } from '../../flux/objects.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import { ROUTING_KINDS, ruleOf, WORKLOAD_KINDS } from '../../workloads/index.ts'
import type { LabelledKind, LayerChanges, LayerEvidence, SeenChange } from './evidence.ts'

const FLUX_MANAGER = /^(?:kustomize|helm)-controller$/

/** A manager that only removes fields, or that has another name, leaves no time, so the object's creation is the floor. */
export const writtenAt = ({ metadata }: KubeObject): number =>
  Math.max(
    timeOf(metadata.creationTimestamp) || 0,
    ...(metadata.managedFields ?? [])
      .filter(({ manager, subresource }) => !subresource && FLUX_MANAGER.test(manager ?? ''))
      .map(({ time }) => timeOf(time) || 0),
  )

/** One search for each kind in an inventory that has a rule. */
export function kindsIn(objects: ObjectRef[]): LabelledKind[] {
  const kinds = new Map<string, LabelledKind>()
  for (const { group = '', kind, namespace } of objects.filter(ruleOf)) {
    const known = kinds.get(`${group}/${kind}`)
    kinds.set(`${group}/${kind}`, {
      group,
      kind,
      namespace: known && known.namespace !== namespace ? undefined : namespace,
    })
  }
  return [...kinds.values()]
}

/** Where there is no inventory to go by. */
export const workloadKindsIn = (namespace?: string): LabelledKind[] =>
  WORKLOAD_KINDS.map((kind) => ({ ...kind, namespace, isGuess: true }))

export const LIKELY_KINDS = [...workloadKindsIn(), ...ROUTING_KINDS.map((kind) => ({ ...kind, isGuess: true }))]

export interface Labelled extends Pick<LayerChanges, 'pending' | 'refusals'> {
  found: { ref: ObjectRef; object: KubeObject }[]
}

export function search(evidence: LayerEvidence, kinds: LabelledKind[], isFinal: boolean): Labelled {
  const lists = kinds.map((kind) => ({ ...kind, list: evidence.labelled(kind, isFinal) }))
  return {
    pending: lists.some(({ list }) => !list),
    refusals: lists.flatMap(({ list }) => list?.refusal ?? []),
    found: lists.flatMap(({ group, kind, list }) =>
      (list?.items ?? []).filter(isApplied).map((object) => {
        const { namespace, name } = object.metadata
        return { ref: { group, kind, namespace, name }, object }
      }),
    ),
  }
}

/** An operator may copy Flux's labels to what it makes. A chart's tests are Helm's to judge. */
const isApplied = ({ metadata }: KubeObject) =>
  !metadata.deletionTimestamp &&
  !/\btest/.test(metadata.annotations?.['helm.sh/hook'] ?? '') &&
  (!metadata.managedFields || metadata.managedFields.some(({ manager }) => FLUX_MANAGER.test(manager ?? '')))

export const writesSince = ({ found }: Labelled, since: number, layer: string): SeenChange[] =>
  found
    .filter(({ object }) => writtenAt(object) >= since)
    .map(({ ref, object }) => ({
      // In a tie, only a first generation proves that the object is new.
      action:
        timeOf(object.metadata.creationTimestamp) >= since && (object.metadata.generation ?? 1) === 1
          ? 'created'
          : 'changed',
      object: ref,
      layer,
    }))

export const leftRunning = ({ found }: Labelled, layer: string): SeenChange[] =>
  found.map(({ ref }) => ({ action: 'left-running', object: ref, layer }))
