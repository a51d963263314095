/**
 * What a change does inside one object, for its reviewer. ../changes.ts calls it after the last stage. Both sides come
 * from builds, never from the cluster.
 */
import { isDeepStrictEqual } from 'node:util'
import { diffArrays } from 'diff'
import type { Difference, VersionChange } from '../../findings.ts'
import { at, type Path, stringsIn, textOf } from '../../repo/values.ts'
import { imagesOf } from '../../workloads/references.ts'
import type { BuiltObject } from '../build/output.ts'
import { withVariables } from '../build/stand-ins.ts'
import { type Line, linesOf } from './differences-yaml.ts'

interface Sides {
  before?: BuiltObject
  after?: BuiltObject
  /** The fields of `after` on which two renders of the same input disagree. A line of a string has its index. */
  unstable?: Path[]
  /** Values that end up in a Secret, to hide in the release's values or the ConfigMap that supplies them. */
  secrets?: ReadonlySet<string>
}

const CONTEXT_LINES = 3
/** The search for the shortest difference costs the square of this. Past it, a longer one is shown. */
const MAX_MOVED_LINES = 1000

/** Spells variables as the repository does, and leaves out SOPS ciphertext. */
const forDisplay = (text: string) => withVariables(text).replace(/ENC\[[^\]\n]*\]?/g, '(encrypted)')

export function differenceOf({ before, after, unstable = [], secrets }: Sides): Difference {
  if (isDeepStrictEqual(before, after)) return {}
  const [old = [], next = []] = [before, after].map((it) => it && linesOf(it, secrets))
  const diff = hunksOf(align(...withoutUnstable(old, next, unstable)))
  if (!diff) return { onlyNoise: true }
  const versions = after ? versionChanges(before, after) : []
  const replicas = before && after && replicasChange(before, after)
  return { ...(versions.length > 0 && { versions }), ...(replicas && { replicas }), diff }
}

/** The values of the Secrets among these objects, in clear. Each of their lines counts too, as a values file has it. */
export const secretValuesIn = (objects: BuiltObject[]): string[] =>
  objects
    .filter(({ kind }) => kind === 'Secret')
    .flatMap(({ data, stringData }) => [
      ...stringsIn(data).map((value) => Buffer.from(value, 'base64').toString()),
      ...stringsIn(stringData),
    ])
    .flatMap((value) => [value, ...value.split('\n').map((line) => line.trim())])

type Version = Pick<VersionChange, 'of' | 'name'> & { version: string }

function chartOf({ kind, spec }: BuiltObject): Version | undefined {
  if (kind === 'OCIRepository') {
    const [digest, semver, tag] = ['digest', 'semver', 'tag'].map((field) => at(spec, 'ref', field))
    const version = (digest ? [tag, digest].filter(Boolean).join('@') : (semver ?? tag)) ?? 'latest'
    const name = textOf(at(spec, 'url'))?.split('/').findLast(Boolean)
    return name ? { of: 'chart', name, version: String(version) } : undefined
  }
  const chart = kind === 'HelmChart' ? spec : at(spec, 'chart', 'spec')
  const [name, version] = [textOf(at(chart, 'chart')), at(chart, 'version')]
  return name && version ? { of: 'chart', name, version: String(version) } : undefined
}

function versionsIn(object: BuiltObject): Version[] {
  const images = imagesOf(object).map(
    ({ container, image }): Version => ({ of: 'image', name: container, version: image }),
  )
  const chart = chartOf(object)
  return (chart ? [...images, chart] : images).map(({ of, name, version }) => ({
    of,
    name: forDisplay(name),
    version: forDisplay(version),
  }))
}

function versionChanges(before: BuiltObject | undefined, after: BuiltObject): VersionChange[] {
  const changes = new Map<string, VersionChange>()
  function add(side: 'from' | 'to', versions: Version[]): void {
    for (const { of, name, version } of versions)
      changes.set(`${of} ${name}`, { of, name, ...changes.get(`${of} ${name}`), [side]: version })
  }
  add('to', versionsIn(after))
  if (before) add('from', versionsIn(before))
  return [...changes.values()].filter(({ from, to }) => from !== to)
}

function replicasChange(before: BuiltObject, after: BuiltObject): Difference['replicas'] {
  const [from, to] = [before, after].map(({ spec }) => at(spec, 'replicas') ?? undefined)
  const isCount = (value: unknown) => value === undefined || typeof value === 'number'
  return from !== to && isCount(from) && isCount(to) ? { from, to } : undefined
}

/** The key that a line starts with, in YAML or in a file of settings. The padding of base64 makes no key. */
const keyIn = ({ text }: Line) => /^[^:=]*(: |=(?!=*$)|:(?!$))|^[\s-]*/.exec(text)?.[0] ?? ''

/**
 * Masks the unstable lines on both sides, so that they compare equal. `unstable` names fields of the new render. The
 * base's line may have moved, so it is known by its key, and by having no equal in the new render.
 */
function withoutUnstable(old: Line[], next: Line[], unstable: Path[]): [Line[], Line[]] {
  if (unstable.length === 0) return [old, next]
  const fields = new Set(unstable.map((field) => JSON.stringify(field)))
  // A hidden value is one line, though the unstable field may be a line inside it.
  const holders = new Set(unstable.map((field) => JSON.stringify(field.slice(0, -1))))
  const isUnstable = ({ field, isHidden }: Line) =>
    field.some((_, index) => fields.has(JSON.stringify(field.slice(0, index + 1)))) ||
    (isHidden && holders.has(JSON.stringify(field)))
  const masked = (line: Line): Line => {
    const text = `${keyIn(line)}(differs on every render)`
    return { ...line, text, identity: `${line.section}\n${text}` }
  }
  const stable = next.map((line) => (isUnstable(line) ? masked(line) : line))
  const identities = new Set(stable.map(({ identity }) => identity))
  const counterpart = (line: Line) =>
    identities.has(line.identity) || !identities.has(masked(line).identity) ? line : masked(line)
  return [old.map(counterpart), stable]
}

interface Row {
  sign: ' ' | '-' | '+'
  line: Line
}

/** Lines that only one side has are set aside first. That leaves the library little to search, even in a large CRD. */
function align(old: Line[], next: Line[]): Row[] {
  const sharedWith = (lines: Line[], others: Line[]) => {
    const identities = new Set(others.map(({ identity }) => identity))
    return lines.flatMap(({ identity }, index) => (identities.has(identity) ? { identity, index } : []))
  }
  const [left, right] = [sharedWith(old, next), sharedWith(next, old)]
  const identitiesOf = (lines: typeof left) => lines.map(({ identity }) => identity)
  const parts = diffArrays(identitiesOf(left), identitiesOf(right), { maxEditLength: MAX_MOVED_LINES }) ?? []

  const rows: Row[] = []
  let [inOld, inNext, inLeft, inRight] = [0, 0, 0, 0]
  /** Adds the lines before the next unchanged one as removed or added, and steps past that one. */
  const changedUpTo = (oldEnd = old.length, nextEnd = next.length) => {
    for (const line of old.slice(inOld, oldEnd)) rows.push({ sign: '-', line })
    for (const line of next.slice(inNext, nextEnd)) rows.push({ sign: '+', line })
    inOld = oldEnd + 1
    inNext = nextEnd + 1
  }
  for (const { added, removed, count } of parts) {
    for (let step = 0; step < count && !added && !removed; step++) {
      changedUpTo(left[inLeft + step]?.index, right[inRight + step]?.index)
      rows.push({ sign: ' ', line: next[inNext - 1] as Line })
    }
    if (!added) inLeft += count
    if (!removed) inRight += count
  }
  changedUpTo()
  return rows
}

/** A hunk is headed by the field that it starts in, because a line number of a build leads nowhere. */
function hunksOf(rows: Row[]): string {
  const spans: { section: string; start: number; end: number }[] = []
  for (const [index, { sign, line }] of rows.entries()) {
    if (sign === ' ') continue
    const [start, end] = [Math.max(index - CONTEXT_LINES, 0), index + CONTEXT_LINES + 1]
    const last = spans.at(-1)
    if (last && start <= last.end) last.end = end
    else spans.push({ section: line.section, start, end })
  }
  const lines = spans.flatMap(({ section, start, end }) => [
    ...(section || start > 0 ? [`@@ ${section || '.'} @@`] : []),
    ...rows.slice(start, end).map(({ sign, line }) => `${sign}${line.text}`),
  ])
  return forDisplay(lines.join('\n'))
}
