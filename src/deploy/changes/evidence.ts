/** What the rules of this folder go by, and what they return. */
import type { Change, ObjectRef } from '../../findings.ts'
import type { FluxObject, KubeEvent } from '../../flux/objects.ts'
import type { ApiError, KubeObject } from '../../kube/cluster.ts'
import type { Period } from './period.ts'

/** Undefined while it is being read. */
export type Listed<T> = { items: T[]; refusal?: ApiError } | undefined

export interface LabelledKind {
  group: string
  kind: string
  /** Absent for all of them. */
  namespace?: string
  /** No inventory says that the cluster has this kind. */
  isGuess?: boolean
}

/** The cluster, as far as one layer's rule asks about it. Asking has it read. */
export interface LayerEvidence {
  period: Period
  now: number
  events(): Listed<KubeEvent>
  /** The metadata of the objects that carry the layer's labels. `isFinal` says that Flux will write no more of them. */
  labelled(kind: LabelledKind, isFinal: boolean): Listed<KubeObject>
  /** Whether the deploy changed the object with this id, or its layer without saying what. */
  mayHaveChanged(id: string): boolean
}

export interface LayerSighting {
  id: string
  object: FluxObject
  /** The layer as it was before the deploy reached it, if the gate was there in time. */
  before?: FluxObject
  /** When it was first seen to be where it is now: applying, awaiting health, or finished. */
  seenAt: number
}

/** `unconfirmed` is what the inventory implies and no Event bears out. */
export type SeenChange = Change & { unconfirmed?: boolean }

/** Why a layer's changes may not all be known. */
export type Gap = 'no-events' | 'unseen-before' | 'other-cluster' | 'unfinished'

export interface LayerChanges {
  changes: SeenChange[]
  /** What the layer holds, if it changed and no Event says how. */
  mayHaveChanged?: ObjectRef[]
  gaps: Gap[]
  /** Kinds that could not be searched. */
  refusals: ApiError[]
  /** When the deploy reached the layer at the earliest. */
  since?: number
  /** There is nothing to go by at the moment, so what was known before stands. */
  isSilent?: boolean
  /** Evidence is on its way. */
  pending?: boolean
  recheckAt?: number
}

export const UNCHANGED: LayerChanges = { changes: [], gaps: [], refusals: [] }

/** A layer that is still at work after this long is waiting for something that it has applied. */
export const BRIEF_PASS_MS = 500

/** Unlike `idOf`, it tells kinds of one name apart. */
export const keyOf = ({ group, kind, namespace, name }: ObjectRef): string => [group, kind, namespace, name].join('/')
