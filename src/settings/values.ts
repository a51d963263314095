import { CODES } from '../codes.ts'
import { CHECKS, type CheckName, CLUSTER_CHECKS, FILE_CHECKS } from '../findings.ts'
import { parseExpectedRevision } from '../flux/revision.ts'
import { nearest } from '../nearest.ts'
import type { Selection, Settings } from './settings.ts'
import { ALREADY_FAILING, type WarnOnly } from './warn-only.ts'

/** A kind of value that an input can take. */
export interface Value<T> {
  /** Stands for the value in `--help`. */
  placeholder: string
  /** Completes "It accepts …". */
  accepts: string
  /** A list, so its flag may be given several times. */
  repeatable?: true
  /** Gives undefined for bad text, or throws `BadEntry` when there is more to say. */
  parse(text: string): T | undefined
}

/** The part of a value that is wrong, with the spelling that was probably meant. */
export class BadEntry extends Error {
  readonly entry: string
  readonly suggestion: string | undefined

  constructor(entry: string, suggestion?: string) {
    super()
    this.entry = entry
    this.suggestion = suggestion
  }
}

const nonBlank = (entries: string[]) => entries.map((entry) => entry.trim()).filter(Boolean)

const unquoted = (entry: string) => entry.replace(/^(["'])(.*)\1$/, '$2')

/**
 * Splits on newlines and commas, but leaves the commas of a `{a,b}` glob alone. It drops bullets, quotes and
 * comments, because YAML leaves them in a block scalar.
 */
function splitList(text: string): string[] {
  return text.split(/[\r\n]/).flatMap((typed) => {
    const line = typed.replace(/(^|\s)#(\s.*)?$|^\s*#.*/, '').replace(/^\s*-\s/, '')
    const entries = ['']
    let depth = 0
    for (const character of line) {
      if (character === '{') depth++
      if (character === '}' && depth > 0) depth--
      if (character === ',' && depth === 0) entries.push('')
      else entries[entries.length - 1] += character
    }
    if (depth > 0) throw new BadEntry(line.trim())
    return nonBlank(nonBlank(entries).map(unquoted))
  })
}

const atLeastOne = <T>(entries: T[]) => (entries.length > 0 ? entries : undefined)

export const oneLine = (placeholder: string, accepts: string): Value<string> => ({
  placeholder,
  accepts,
  parse: (text) => (/[\r\n]/.test(text) ? undefined : text),
})

export const list = (placeholder: string, what: string): Value<string[]> => ({
  placeholder,
  accepts: `${what}, separated by commas or newlines`,
  repeatable: true,
  parse: (text) => atLeastOne(splitList(text)),
})

export const lines: Value<string[]> = {
  placeholder: 'text',
  accepts: 'causes or message substrings, one a line',
  repeatable: true,
  parse: (text) => nonBlank(text.split(/[\r\n]/)),
}

export const boolean: Value<boolean> = {
  placeholder: 'true|false',
  accepts: 'true or false',
  parse: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined),
}

/** A flag that takes no value. */
export const toggle: Value<boolean> = { ...boolean, placeholder: '' }

export const booleanOrAuto: Value<boolean | 'auto'> = {
  placeholder: 'auto|true|false',
  accepts: 'auto, true or false',
  parse: (text) => (text.toLowerCase() === 'auto' ? 'auto' : boolean.parse(text)),
}

export const days: Value<number> = {
  placeholder: 'days',
  accepts: 'a whole number of days from 0 to 99999',
  parse: (text) => (/^\d{1,5}$/.test(text) ? Number(text) : undefined),
}

const MAX_LOG_LINES = 200

export const lineCount: Value<number> = {
  placeholder: 'lines',
  accepts: `a whole number of lines from 0 to ${MAX_LOG_LINES}`,
  parse: (text) => (/^\d+$/.test(text) && Number(text) <= MAX_LOG_LINES ? Number(text) : undefined),
}

const MS_PER_UNIT: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 }
const SPELLED_UNIT = /(?<=\d)(hours?|hrs?|min(ute)?s?|sec(ond)?s?)/g
// Node's timers overflow at 596 hours, and then fire at once.
const MAX_HOURS = 500

export const duration: Value<number> = {
  placeholder: 'duration',
  accepts: `a Go duration such as 500ms, 90s or 1h30m, up to ${MAX_HOURS}h`,
  parse(text) {
    if (text === '0') return 0
    if (/^\d+$/.test(text)) throw new BadEntry(text, `${text}s or ${text}m`)
    const tidied = text
      .toLowerCase()
      .replace(/\s+/g, '')
      .replace(SPELLED_UNIT, (unit) => unit.charAt(0))
    if (tidied !== text) throw new BadEntry(text, duration.parse(tidied) ? tidied : undefined)
    let total = 0
    const rest = text.replace(/^\+(?=.)/, '').replace(/(\d+(?:\.\d*)?|\.\d+)(ns|[uµμm]s|[smh])/gy, (_, count, unit) => {
      total += Number(count) * (MS_PER_UNIT[unit] ?? Number.NaN)
      return ''
    })
    return rest === '' && total <= MAX_HOURS * 36e5 ? Math.ceil(total) : undefined
  },
}

export const positiveDuration: Value<number> = {
  ...duration,
  accepts: `${duration.accepts}, and above zero`,
  parse: (text) => duration.parse(text) || undefined,
}

const GROUPS = new Map<string, readonly CheckName[]>([
  ['files', FILE_CHECKS],
  ['cluster', CLUSTER_CHECKS],
  ['all', [...FILE_CHECKS, ...CLUSTER_CHECKS]],
])

/** The names in a list, each of which must be known or be a group of checks. */
function namesIn<Name extends string>(text: string, known: readonly Name[]): { chosen: Name[]; named: Name[] } {
  const allowed = [...known, ...GROUPS.keys()]
  const names = splitList(text).map((typed) => {
    const name = typed.toLowerCase()
    if (!allowed.includes(name)) throw new BadEntry(typed, nearest(name, allowed))
    return name
  })
  const among = (list: string[]) => known.filter((name) => list.includes(name))
  return { chosen: among(names.flatMap((name) => GROUPS.get(name) ?? name)), named: among(names) }
}

export const checks: Value<{ chosen: CheckName[]; named: CheckName[] }> = {
  placeholder: 'checks',
  accepts: `${CHECKS.join(', ')}, and the groups files, cluster and all, separated by commas or newlines`,
  repeatable: true,
  parse(text) {
    const names = namesIn(text, CHECKS)
    return names.chosen.length > 0 ? names : undefined
  },
}

export const warnOnly: Value<WarnOnly> = {
  placeholder: 'checks|codes',
  accepts: `checks, their groups, finding codes and ${ALREADY_FAILING}, separated by commas or newlines`,
  repeatable: true,
  parse: (text) => atLeastOne(namesIn(text, [...CHECKS, ...CODES, ALREADY_FAILING]).chosen),
}

const MARKER_KEY = /^[a-z\d]([\w.-]*[a-z\d])?$/i

export const markerKey: Value<string> = {
  placeholder: 'key',
  accepts: 'a key of letters, digits, "-", "_" and ".", without its prefix/',
  parse(text) {
    if (MARKER_KEY.test(text)) return text
    const key = text.slice(text.lastIndexOf('/') + 1).replace(/:$/, '')
    throw new BadEntry(text, MARKER_KEY.test(key) ? key : undefined)
  },
}

export const SOURCE_KINDS = ['GitRepository', 'OCIRepository', 'Bucket', 'ExternalArtifact']
const OBJECT_NAME = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/

export const source: Value<NonNullable<Settings['source']>> = {
  placeholder: 'Kind/namespace/name',
  accepts: `Kind/namespace/name, where Kind is one of ${SOURCE_KINDS.join(', ')}`,
  parse(text) {
    const [typedKind = '', namespace = '', name, ...rest] = text.split('/').map((part) => part.trim().toLowerCase())
    const kind = SOURCE_KINDS.find((known) => known.toLowerCase() === typedKind)
    if (!kind || rest.length > 0 || !OBJECT_NAME.test(namespace)) return undefined
    if (name === undefined) throw new BadEntry(text, `${kind}/flux-system/${namespace}`)
    return OBJECT_NAME.test(name) ? { group: 'source.toolkit.fluxcd.io', kind, namespace, name } : undefined
  },
}

export const revision: Value<string> = {
  placeholder: 'revision',
  accepts: 'a Git SHA, an OCI digest (sha256:…), a whole Flux revision (main@sha1:…), or source',
  parse: (text) => (parseExpectedRevision(text) ? text : undefined),
}

/** A list of globs in which `!` excludes. `isValid` may throw a `BadEntry` with a suggestion. */
const globs = (what: string, isValid: (glob: string, sign: string, entry: string) => boolean): Value<Selection> => ({
  placeholder: 'globs',
  accepts: `${what}, separated by commas or newlines; "!" excludes`,
  repeatable: true,
  parse(text) {
    const chosen: Selection = { include: [], exclude: [] }
    const entries = splitList(text)
    for (const entry of entries) {
      const sign = entry.startsWith('!') ? '!' : ''
      // No name or host has a capital, so one could only make the glob miss.
      const glob = entry.slice(sign.length).trim().toLowerCase()
      if (!isValid(glob, sign, entry)) throw new BadEntry(entry)
      chosen[sign ? 'exclude' : 'include'].push(glob)
    }
    return entries.length > 0 ? chosen : undefined
  },
})

export const selection = globs('namespace/name globs', (glob, sign, entry) => {
  const withKind = /^(?:kustomization|helmrelease)\/([^/]+\/[^/]+)$/.exec(glob)
  if (withKind) throw new BadEntry(entry, `${sign}${withKind[1]}`)
  if (/^[^/\s]+$/.test(glob)) throw new BadEntry(entry, `${sign}flux-system/${glob} or ${sign}*/${glob}`)
  return (glob.includes('{') ? /^\S+\/\S+$/ : /^[^/\s]+\/[^/\s]+$/).test(glob)
})

const hosts = globs('globs of hosts, with any port, such as ghcr.io or *.example.com:5000', (glob, sign, entry) => {
  const hostOfUrl = /^(?:\w+:\/\/)?([^/\s@]+)(?:\/\S*)?$/.exec(glob)?.[1]
  if (hostOfUrl && hostOfUrl !== glob) throw new BadEntry(entry, `${sign}${hostOfUrl}`)
  if (glob === 'all') throw new BadEntry(entry, '"*"')
  return hostOfUrl !== undefined && !['none', 'true', 'false'].includes(glob)
})

const orNone = (value: Value<Selection>): Value<Selection | 'none'> => ({
  placeholder: 'globs|none',
  accepts: `none, or ${value.accepts}`,
  repeatable: true,
  parse: (text) => (splitList(text).join().toLowerCase() === 'none' ? 'none' : value.parse(text)),
})

export const selectionOrNone = orNone(selection)
export const hostsOrNone = orNone(hosts)

export const gitRef: Value<string> = {
  placeholder: 'ref',
  accepts: 'one branch, tag or commit, such as origin/main or HEAD~1',
  // Git would read a leading `-` as an option, `..` and a leading `^` as a range, and `:` as a path or a refspec.
  parse: (text) => (/^[-+^]|\.\.|[\s:*\p{Cc}]/u.test(text) ? undefined : text),
}

export const kubeVersion: Value<string> = {
  placeholder: 'version',
  accepts: 'a version of Kubernetes, such as 1.33.2',
  parse(text) {
    // YAML reads an unquoted 1.30 as the number 1.3.
    if (/^1\.[2-9]$/.test(text)) throw new BadEntry(text, `${text}0.0`)
    const [, minor, patch = '.0', suffix = ''] = /^v?1\.([1-9]\d+)(\.\d+)?([-+][\da-z.+-]+)?$/i.exec(text) ?? []
    return minor && `v1.${minor}${patch}${suffix}`
  },
}

export const apiVersions: Value<string[]> = {
  placeholder: 'apis',
  accepts: 'group/version or group/version/Kind, such as monitoring.coreos.com/v1, separated by commas or newlines',
  repeatable: true,
  parse(text) {
    const entries = splitList(text)
    const bad = entries.find((entry) => !/^([a-z\d][a-z\d.-]*\/)?v\d[a-z\d]*(\/[A-Z][A-Za-z\d]*)?$/.test(entry))
    if (bad) throw new BadEntry(bad)
    return atLeastOne(entries)
  },
}
