import type { KubeEvent } from '../../flux/objects.ts'
import type { Ancestry, AncestryQuestion } from '../../repo/ancestry.ts'

/** What a rule needs to know, and no watch tells. `occasion` makes an old lookup a new one. */
export type Lookup = { occasion: string | number } & (
  | ({ about: 'ancestry' } & AncestryQuestion)
  | { about: 'prunedSince'; layer: string; message: string }
  | { about: 'lastChange'; id: string; holders: string[]; since: number }
  | { about: 'changedFiles'; head?: string; previous?: string }
  | { about: 'events'; id: string }
)

export interface LookupResults {
  ancestry: Ancestry
  /** None of the objects that a failed prune names is left. */
  prunedSince: boolean
  /** By the cluster's clock; NaN if unknown. */
  lastChange: number
  changedFiles: string[] | 'unknown'
  events: KubeEvent[]
}

export type LookupResult = LookupResults[keyof LookupResults]

export const lookupKey = (lookup: Lookup): string => JSON.stringify(lookup)
