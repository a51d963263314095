import type { Ancestry, AncestryQuestion } from '../../repo/ancestry.ts'

/** What a rule needs to know, and no watch tells. `occasion` makes an old lookup a new one. */
export type Lookup = { occasion: string | number } & (
  | ({ about: 'ancestry' } & AncestryQuestion)
  | { about: 'prunedSince'; layer: string; message: string }
  | { about: 'lastChange'; ids: string[] }
)

export interface LookupResults {
  ancestry: Ancestry
  /** None of the objects that a failed prune names is left. */
  prunedSince: boolean
  /** By the cluster's clock; NaN if unknown. */
  lastChange: number
}

export type LookupResult = LookupResults[keyof LookupResults]

export const lookupKey = (lookup: Lookup): string => JSON.stringify(lookup)
