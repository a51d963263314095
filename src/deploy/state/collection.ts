import type { FluxKind } from '../../flux/objects.ts'

/** What one list or watch covers. */
export interface Collection {
  kind: FluxKind
  namespace?: string
  name?: string
  /** The gate can do without it, so a missing permission is no error. */
  optional?: boolean
}

export const collectionKey = ({ kind, namespace, name }: Collection): string =>
  [kind, namespace, name].filter(Boolean).join('/')
