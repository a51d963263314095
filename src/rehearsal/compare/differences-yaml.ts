/**
 * Prints a built object as lines of YAML that a reviewer may see: keys sorted, noise left out, secrets hidden. A YAML
 * library would put a file with tabs or CRLF on one line, and could not say which field a line belongs to.
 */

import { LAST_APPLIED } from '../../kube/cluster.ts'
import { at, isMapping, type Mapping, type Path, textOf } from '../../repo/values.ts'
import type { BuiltObject } from '../build/output.ts'
import { isDataKey } from '../kinds.ts'

export interface Line {
  text: string
  /** Lines are compared by this: the section and the full text. It holds what `text` hides, so it is never shown. */
  identity: string
  /** The mapping, list or string that holds the line, such as `spec.containers[app].env`. */
  section: string
  /** Inside a string of several lines, the last step is the line's index. */
  field: Path
  isHidden: boolean
}

const VERSION_LABELS = ['helm.sh/chart', 'chart', 'app.kubernetes.io/version']
/** Flux and Helm put these on whatever they apply. */
const OWNER_MARK = /^((kustomize|helm)\.toolkit\.fluxcd\.io\/name(space)?|meta\.helm\.sh\/release-name(space)?)$/
const SECRET_DATA = ['data', 'stringData']
const HIDDEN = '(hidden)'
/** A shorter value of a Secret, such as `1`, would hide settings that have nothing to do with it. */
const SHORTEST_SECRET = 4

const isChecksum = (key: string, value: unknown) =>
  /checksum/i.test(key) || (/hash|sha/i.test(key) && /^[\da-f]{32,}$/.test(String(value)))

function withoutNoise(metadata: Mapping): Mapping {
  const kept = (map: unknown, isNoise: (key: string, value: unknown) => boolean) => {
    if (!isMapping(map)) return map ?? undefined
    const entries = Object.entries(map).filter(([key, value]) => !OWNER_MARK.test(key) && !isNoise(key, value))
    return entries.length > 0 ? Object.fromEntries(entries) : undefined
  }
  const labels = kept(metadata.labels, (key) => VERSION_LABELS.includes(key))
  return { ...metadata, labels, annotations: kept(metadata.annotations, isChecksum) }
}

/** The entries to print, sorted. `name` comes first, since it says what an item of a list is. */
function entriesOf(mapping: Mapping, field: Path): [string, unknown][] {
  // A StatefulSet's claim templates are immutable, so any label of theirs matters.
  const isMetadata = field.at(-1) === 'metadata' && !field.includes('volumeClaimTemplates')
  return Object.entries(isMetadata ? withoutNoise(mapping) : mapping)
    .filter(([key, value]) => value !== undefined && !(key === 'sops' && field.length === 0))
    .sort(([a], [b]) => Number(b === 'name') - Number(a === 'name') || (a < b ? -1 : 1))
}

/** Whether all below a key is secret or unreadable. A Secret may also sit in a release's values, or in a patch. */
const hidesBelow = (holder: Mapping, key: string): boolean =>
  (holder.kind === 'Secret' && SECRET_DATA.includes(key)) ||
  (at(holder, 'target', 'kind') === 'Secret' && key === 'patch') ||
  key === 'binaryData' ||
  key === LAST_APPLIED

/** A generator makes a key of any line in its file that is not `NAME=value`, so such keys may be secret too. */
const hasStrayLines = (data: unknown): boolean =>
  isMapping(data) && Object.entries(data).some(([key, value]) => !isDataKey(key) || value === '' || value === btoa('='))

const holdsSecretManifest = (text: string) =>
  /\bkind"?: *["']?Secret\b/.test(text) && /\b(data|stringData)"?:/.test(text)

/** A string is quoted where it would read as something else. */
function scalarText(value: unknown): string {
  if (typeof value !== 'string') return JSON.stringify(value)
  const isAmbiguous = /^([^\w/.$(-]|-\s|$)|[\s:]$|:\s|\s#|\p{Cc}|^(true|false|null|yes|no|on|off)$/iu.test(value)
  return isAmbiguous || !Number.isNaN(Number(value)) ? JSON.stringify(value) : value
}

/** Hides a line of a values file if it is a secret, or else the value after its key or its dash if that is one. */
function withoutSecret(line: string, isSecret: (value: string) => boolean): string {
  for (const pattern of [/^\s*/, /^(?:.*?: |\s*- )\s*/s]) {
    const lead = pattern.exec(line)?.[0] ?? ''
    const rest = line.slice(lead.length).trimEnd()
    const [, , quoted, bare] = /^(?:(["'])(.*?)\1|(.*?)(?: #|$))/s.exec(rest) ?? []
    if (isSecret(rest) || isSecret(quoted ?? bare?.trimEnd() ?? '')) return lead + HIDDEN
  }
  return line
}

interface Position {
  field: Path
  /** The section of this value's own line, and that of the lines below it. */
  section: string
  inner: string
  /** What the value's line starts with, such as `  key:` or `  -`, and the indentation of the lines below it. */
  start: string
  indent: string
  isHidden: boolean
}

export function linesOf(object: BuiltObject, secrets: ReadonlySet<string> = new Set()): Line[] {
  const lines: Line[] = []
  const isSecret = (text: string, [top, next]: Path) =>
    (top === 'data' || next === 'values') && text.length >= SHORTEST_SECRET && secrets.has(text)

  function add({ field, section }: Pick<Position, 'field' | 'section'>, text: string, shown = text): void {
    const identity = `${section}\n${text}`
    lines.push({ text: shown, identity, section, field, isHidden: shown !== text })
  }

  function printBlock(text: string, position: Position): void {
    const { field, inner, start, indent } = position
    add(position, `${start} ${text.endsWith('\n') ? '|' : '|-'}`)
    for (const [index, line] of text.replace(/\n$/, '').split('\n').entries()) {
      const shown = withoutSecret(line, (value) => isSecret(value, field))
      add({ field: [...field, index], section: inner }, indent + line, indent + shown)
    }
  }

  /** `first` takes the place of the first key's indentation, as the dash of a list's item does. */
  function printEntries(mapping: Mapping, { field, inner, indent, isHidden }: Position, first = indent): void {
    for (const [index, [key, value]] of entriesOf(mapping, field).entries()) {
      print(value, {
        field: [...field, key],
        section: inner,
        inner: inner ? `${inner}.${key}` : key,
        start: `${index === 0 ? first : indent}${scalarText(key)}:`,
        indent: `${indent}  `,
        isHidden: isHidden || hidesBelow(mapping, key),
      })
    }
  }

  function print(value: unknown, position: Position): void {
    const { field, inner, start, indent, isHidden } = position
    const hide = () => add(position, `${start} ${JSON.stringify(value)}`, `${start} ${HIDDEN}`)
    if (isHidden && hasStrayLines(value)) hide()
    else if (isMapping(value) && entriesOf(value, field).length > 0) {
      const isItem = typeof field.at(-1) === 'number'
      if (!isItem) add(position, start)
      printEntries(value, position, isItem ? `${start} ` : indent)
    } else if (Array.isArray(value) && value.length > 0) {
      add(position, start)
      for (const [index, item] of value.entries()) {
        const name = isHidden ? undefined : textOf(at(item, 'name'))
        const below = { start: `${indent}-`, indent: `${indent}  `, inner: name ? `${inner}[${name}]` : inner }
        print(item, { ...below, field: [...field, index], section: inner, isHidden })
      }
    } else if (isMapping(value)) {
      if (field.at(-1) !== 'metadata') add(position, `${start} {}`)
    } else if (isHidden || (typeof value === 'string' && (isSecret(value, field) || holdsSecretManifest(value)))) {
      hide()
    } else if (typeof value === 'string' && value.includes('\n')) printBlock(value, position)
    else add(position, `${start} ${scalarText(value)}`)
  }

  printEntries(object, { field: [], section: '', inner: '', start: '', indent: '', isHidden: false })
  return lines
}
