/** What goes into the rule of a kind, and what comes out. */
import type { ObjectRef } from '../findings.ts'
import { type Category, WORKLOAD_CAUSES, type WorkloadCause } from '../flux/causes/workloads.ts'
import type { KubeEvent } from '../flux/objects.ts'
import type { ApiError } from '../kube/cluster.ts'
import type { Neighbours } from './neighbours.ts'
import type { ClusterNode, Pod, TemplateRevision } from './objects.ts'
import type { PodRecord } from './pods/record.ts'

/** Times are epoch milliseconds by the cluster's clock. */
export interface Surroundings {
  /** The pods that the workload's selector matches. Some may belong to another workload. */
  pods: Pod[]
  revisions: TemplateRevision[]
  /** By the name of their object. There is no entry for an object whose Events have not been read. */
  events: Map<string, KubeEvent[]>
  nodes: ClusterNode[]
  /** By the pod's uid. */
  records: Map<string | undefined, PodRecord>
  /** When the deploy began. */
  since: number
  /** When Flux last wrote to the object. */
  appliedAt: number
  /** How many pods it asked for when it was first seen after that write. */
  firstWanted?: number
  /** It has been ready since that write, so pods that come and go now are no part of the rollout. */
  wasReady?: boolean
  neighbours: Neighbours
  /** Its kind has a `status` subresource. */
  hasStatus?: boolean
  now: number
}

/** Why an object does not run. */
export interface Diagnosis {
  category: Category
  cause: string
  /** A lower-case clause for a headline. */
  summary: string
  advice: string
  /** The cluster's own words. Never a container's output. */
  evidence?: string
  pod?: string
  /** With `restarted`, the log of interest is that of the run before. */
  container?: { name: string; image?: string; restarted: boolean; restarts: number; hasLog: boolean }
  /** How many times in a row the container has ended in this way. */
  endings?: number
  /** The field at fault: the container's if there is one, else that of the object's spec. */
  field?: string
  /** A name in the manifest that is at fault, such as that of a missing Secret. */
  value?: string
}

export interface PodCounts {
  /** As the spec says. */
  wanted: number
  updated: number
  /** Of the updated pods. */
  ready: number
  oldReady: number
}

/** What a green must not keep quiet about. */
export interface Warning {
  code: 'rollout-held' | 'rollout-skipped' | 'reference-missing' | 'status-missing'
  /** The object at fault, if it is not the one that was judged. */
  object?: ObjectRef
  title: string
  /** The rest of a sentence that begins with the object. */
  message: string
  advice: string
  hint?: Pick<Diagnosis, 'field' | 'value'>
}

export interface WorkloadState {
  ready: boolean
  /** What it waits for, or what it has reached. */
  detail: string
  /** The most severe one. That of a ready workload was there before the deploy. */
  diagnosis?: Diagnosis
  pods?: PodCounts
  /** No pod serves, and the container has ended in the same way too often for the next try to be worth an outage. */
  isDown?: boolean
  warnings?: Warning[]
  /** The neighbours that the account may not read. */
  unchecked?: ApiError[]
  /** The objects whose Events may explain this state, and the Nodes that may. `assess` reads them and asks again. */
  suspects?: ObjectRef[]
  /** The state may change at this time even if no object does. */
  recheckAt?: number
}

export function diagnosis(cause: WorkloadCause, summary: string, more?: Partial<Diagnosis>): Diagnosis {
  const [category, advice] = WORKLOAD_CAUSES[cause]
  return { category, cause, summary, advice, ...more }
}

/** Whether a diagnosis says more than that the object is slow. */
export const isFault = (found: Diagnosis | undefined): boolean => found !== undefined && found.category !== 'slow'

export const ready = (detail: string): WorkloadState => ({ ready: true, detail })

export const pending = (detail: string): WorkloadState => ({ ready: false, detail })

export const notReady = (diagnosis: Diagnosis): WorkloadState => ({
  ready: false,
  detail: diagnosis.summary,
  diagnosis,
})

/** An object that waits for a person. */
export const held = (why: string, advice: string, field?: string): WorkloadState => ({
  ...ready(why),
  warnings: [
    {
      code: 'rollout-held',
      title: 'A rollout will not go on by itself',
      message: `is held, because ${why}`,
      advice,
      hint: { field },
    },
  ],
})

export const UNOBSERVED = pending('its controller has not seen the change yet')

const SEVERITY: Category[] = ['permanent', 'recoverable', 'infrastructure', 'slow']

/** If several are equally severe, this gives the first. */
export const mostSevere = (diagnoses: (Diagnosis | undefined)[]): Diagnosis | undefined =>
  diagnoses
    .filter((it) => it !== undefined)
    .sort((a, b) => SEVERITY.indexOf(a.category) - SEVERITY.indexOf(b.category))[0]
