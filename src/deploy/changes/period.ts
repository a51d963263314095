/**
 * Which revisions, and which stretch of time, belong to this deploy. After the source serves the change,
 * rules/layer-changes.ts derives it on each run, and passes it to baseline.ts and the later steps.
 */

export interface Period {
  source: string
  /** When the change arrived, or was committed if the gate missed that. It is rounded down to a second, as Flux's times are. */
  since: number
  /** This is `since`, unless the time of the change is unknown. Then it is how far back the gate searches. */
  searchFrom: number
  committedAt?: number
  includes(revision: string | undefined): boolean
  /** Whether a revision is that of the commit just before the change. */
  isParentCommit(revision: string | undefined): boolean
}
