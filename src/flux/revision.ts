import type { Artifact } from './objects.ts'

/** `hex` is whole, except that a commit may be abbreviated. */
export interface Revision {
  kind: 'commit' | 'digest'
  hex: string
  /** The branch, tag or ref before the `@`. */
  ref?: string
}

export type ExpectedRevision = Revision | { kind: 'source' }

const ORIGIN_ANNOTATION = 'org.opencontainers.image.revision'

/** Reads `[<ref>@]<algorithm>:<hex>`, a bare SHA, and the `<ref>/<sha>` that older tools publish as an origin. */
export function parseRevision(text: string): Revision | undefined {
  const split = Math.max(text.lastIndexOf('@'), text.lastIndexOf('/'))
  const match = /^(?:(sha1|sha256):)?([0-9a-f]{7,64})$/.exec(text.slice(split + 1).toLowerCase())
  if (!match) return undefined
  const [, algorithm, hex = ''] = match
  const ref = split > 0 ? text.slice(0, split) : undefined
  if (algorithm === 'sha1' || (!algorithm && hex.length <= 40)) {
    const isBranchName = text[split] === '/' && hex.length !== 40
    return hex.length > 40 || isBranchName ? undefined : { kind: 'commit', hex, ref }
  }
  return hex.length === 64 ? { kind: 'digest', hex, ref } : undefined
}

export function parseExpectedRevision(text: string): ExpectedRevision | undefined {
  return text.toLowerCase() === 'source' ? { kind: 'source' } : parseRevision(text)
}

/** Undefined for a revision that is no commit. */
export const shaOf = (revision: ExpectedRevision | undefined): string | undefined =>
  revision?.kind === 'commit' ? revision.hex : undefined

export const originOf = (artifact: Artifact): string | undefined => artifact.metadata?.[ORIGIN_ANNOTATION]?.trim()

/** The commit that an artifact was made from, by its own revision or by its publisher's word. */
export function commitOf(artifact: Artifact): Revision | undefined {
  return [artifact.revision, originOf(artifact) ?? ''].map(parseRevision).find((it) => it?.kind === 'commit')
}

/** Refs are ignored: one commit is the same change under any of them. */
export function sameRevision(a: Revision | undefined, b: Revision | undefined): boolean {
  if (!a || !b || a.kind !== b.kind) return false
  return a.kind === 'commit' ? a.hex.startsWith(b.hex) || b.hex.startsWith(a.hex) : a.hex === b.hex
}

export function serves(artifact: Artifact, expected: Revision): boolean {
  return sameRevision(expected.kind === 'commit' ? commitOf(artifact) : parseRevision(artifact.revision), expected)
}

export function formatRevision({ kind, hex, ref }: Revision): string {
  if (kind === 'commit') return ref ? `${ref}@sha1:${hex}` : hex
  return `${ref ? `${ref}@` : ''}sha256:${hex}`
}

export const branchOf = (ref: string | undefined): string | undefined => ref?.replace(/^refs\/heads\//, '')

export const isQueueRef = (ref: string | undefined): boolean => ref?.includes('gh-readonly-queue/') ?? false
