import fc from 'fast-check'
import { expect, test } from 'vitest'
import { formatRevision, parseRevision, serves } from '../../src/flux/revision.ts'
import { sha } from './objects.js'

const COMMIT = sha('b')
const DIGEST = 'c'.repeat(64)
const seeded = { seed: 7, numRuns: 500 }

test.each([
  [COMMIT, { kind: 'commit', hex: COMMIT }],
  ['BBBBBBB', { kind: 'commit', hex: 'bbbbbbb' }],
  [`sha1:${COMMIT}`, { kind: 'commit', hex: COMMIT }],
  [`refs/heads/team@x/y@sha1:${COMMIT}`, { kind: 'commit', hex: COMMIT, ref: 'refs/heads/team@x/y' }],
  [`main/${COMMIT}`, { kind: 'commit', hex: COMMIT, ref: 'main' }],
  [`sha256:${DIGEST}`, { kind: 'digest', hex: DIGEST }],
  [`v1.2@sha256:${DIGEST}`, { kind: 'digest', hex: DIGEST, ref: 'v1.2' }],
  ['main', undefined],
  ['fix/deadbeef', undefined],
  ['abc123', undefined],
  [`sha256:${COMMIT}`, undefined],
  [`sha1:${DIGEST}`, undefined],
  ['', undefined],
])('reads %j', (text, expected) => {
  expect(parseRevision(text)).toEqual(expected)
})

const oci = (origin) => ({
  revision: `latest@sha256:${DIGEST}`,
  metadata: { 'org.opencontainers.image.revision': origin },
})

test.each([
  ['a commit under another ref', { revision: `main@sha1:${COMMIT}` }, `v1@sha1:${COMMIT}`, true],
  ['an abbreviated commit', { revision: `main@sha1:${COMMIT}` }, 'bbbbbbb', true],
  ['another commit', { revision: `main@sha1:${COMMIT}` }, sha('a'), false],
  ['a digest', oci(), `sha256:${DIGEST}`, true],
  ['a commit through its origin', oci(`main@sha1:${COMMIT}`), COMMIT, true],
  ['a commit that merely looks like the digest', oci(), sha('c'), false],
])('an artifact and %s', (_name, artifact, expected, result) => {
  expect(serves(artifact, parseRevision(expected))).toBe(result)
})

const hex = (length) =>
  fc.string({ unit: fc.constantFrom(...'0123456789abcdef'), minLength: length, maxLength: length })
const ref = fc.option(fc.string({ minLength: 1 }), { nil: undefined })

test('reads back whatever it writes, under any ref', () => {
  const revisions = fc.oneof(
    fc.record({ kind: fc.constant('commit'), hex: hex(40), ref }),
    fc.record({ kind: fc.constant('digest'), hex: hex(64), ref }),
  )
  fc.assert(
    fc.property(revisions, (revision) => {
      expect(parseRevision(formatRevision(revision))).toEqual(revision)
    }),
    seeded,
  )
})

test('takes a hash only from the end of the text, whatever comes before it', () => {
  const pieces = fc.array(
    fc.oneof(fc.constantFrom('@', '/', ':', 'sha1:', 'sha256:', '\n'), hex(8), hex(32), fc.string()),
  )
  fc.assert(
    fc.property(pieces, (parts) => {
      const text = parts.join('')
      expect(text.toLowerCase().endsWith(parseRevision(text)?.hex ?? '')).toBe(true)
    }),
    seeded,
  )
})

// At this size anything worse than linear would not finish.
test.each(['a', '@', '/a', 'sha1:', 'a@sha256:'])('refuses 8 MB of %j', (unit) => {
  expect(parseRevision(`${unit.repeat(8e6 / unit.length)}!`)).toBeUndefined()
})
