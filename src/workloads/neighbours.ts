/** How a rule looks at other objects than its own. */
import { type Change, idOf, type ObjectRef } from '../findings.ts'
import type { ApiError, KubeObject } from '../kube/cluster.ts'
import type { ClusterView, ReadOptions, Seen, Selection } from '../kube/view.ts'
import { selectorText, type Workload } from './objects.ts'

/** A refusal to read it is not worth a warning. */
type Optional = { isOptional?: boolean }

/**
 * A read gives undefined while it is loading, and if it is refused. The rule then goes on as if it had found no fault:
 * `assess` holds a green back until all has loaded, and reports the refusals.
 */
export interface Neighbours {
  /** Null for an object that does not exist. */
  get<T extends KubeObject>(object: ObjectRef, options?: ReadOptions & Optional): T | null | undefined
  list<T extends KubeObject>(selection: Selection & Optional): T[] | undefined
  changesIn(namespace: string | undefined): Pick<Change, 'action' | 'object'>[]
  /** When the deploy began. */
  since: number
  isLoading: boolean
  refusals: ApiError[]
}

export function neighboursIn(view: ClusterView, { since, changesIn }: Pick<Neighbours, 'since' | 'changesIn'>) {
  function isKnown({ loading, refusal }: Seen<unknown>, isOptional = false): boolean {
    if (loading) neighbours.isLoading = true
    if (refusal && !isOptional) neighbours.refusals.push(refusal)
    return !loading && !refusal
  }
  const neighbours: Neighbours = {
    get<T extends KubeObject>(object: ObjectRef, { isOptional, ...options }: ReadOptions & Optional = {}) {
      const seen = view.get<T>(object, options)
      return isKnown(seen, isOptional) ? (seen.value ?? null) : undefined
    },
    list<T extends KubeObject>({ isOptional, ...selection }: Selection & Optional) {
      const seen = view.list<T>(selection)
      return isKnown(seen, isOptional) ? seen.value : undefined
    },
    changesIn,
    since,
    isLoading: false,
    refusals: [],
  }
  return neighbours
}

/** Whether the deploy created, changed or deleted an object. */
export const isTouched = (ref: ObjectRef, neighbours: Neighbours): boolean =>
  neighbours.changesIn(ref.namespace).some(({ object }) => idOf(object) === idOf(ref))

/** The kinds that replace their pods when their template changes, with the kind that keeps their templates. */
export const REVISION_KINDS = {
  Deployment: 'ReplicaSet',
  StatefulSet: 'ControllerRevision',
  DaemonSet: 'ControllerRevision',
} as const
export const ROLLING_KINDS = Object.keys(REVISION_KINDS).map((kind) => ({ group: 'apps', kind }))

export function podsOf({ metadata: { namespace }, spec }: Workload): Selection | undefined {
  const labelSelector = selectorText(spec?.selector)
  return labelSelector ? { group: '', kind: 'Pod', namespace, labelSelector } : undefined
}

/** A workload's revisions carry the labels of its pods. */
export const revisionsQuery = (pods: Selection, kind: string): Selection => ({ ...pods, group: 'apps', kind })
