import { loadAll, YAMLException } from 'js-yaml'
import type { RunContext } from '../../context.ts'
import type { Finding, Location, ObjectRef } from '../../findings.ts'
import type { Metadata, Resource } from '../../kube/cluster.ts'
import { readText, relativePath } from '../../repo/text.ts'
import { isMapping, type Mapping, type Path, textOf } from '../../repo/values.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import { UsageError } from '../../usage-error.ts'

export interface RetiredEntry {
  object: ObjectRef & { group: string }
  version: string
  reason?: string
  location: Location
}

/** A retired object that the cluster still has. */
export interface Survivor extends RetiredEntry {
  resource: Resource
  metadata: Metadata
  /** The `context` input, which a pasted command needs in order to reach the same cluster. */
  kubeContext?: string
  /** This run has deleted it. */
  swept?: boolean
}

interface RetiredList {
  entries: RetiredEntry[]
  findings: Finding[]
}

const DNS_LABEL = '[a-z\\d](?:[a-z\\d-]{0,61}[a-z\\d])?'
const FIELDS = {
  apiVersion: {
    required: true,
    form: new RegExp(`^(?:v\\d[a-z\\d]*|(?:${DNS_LABEL}\\.)*${DNS_LABEL}/${DNS_LABEL})$`),
    expected: 'a version or group/version, such as v1 or apps/v1',
  },
  kind: { required: true, form: /^[A-Z][A-Za-z\d-]*$/, expected: 'a kind as a manifest spells it, such as ConfigMap' },
  namespace: { required: false, form: new RegExp(`^${DNS_LABEL}$`), expected: 'the exact name of one namespace' },
  // The names of RBAC objects follow no DNS rule, so only patterns and path steps are ruled out.
  name: {
    required: true,
    form: /^(?!\.\.?$|\s)[^/%*?,[\]{}$\p{C}]{1,253}(?<!\s)$/u,
    expected: 'the exact name of one object, with no wildcard',
  },
  reason: { required: false, form: /(?:)/, expected: 'text' },
}

/** Reads the list with no cluster. If any of it is malformed there are no entries, so that nothing is deleted. */
export async function readRetiredList({ settings, workflow }: RunContext): Promise<RetiredList> {
  if (!settings.retired) return { entries: [], findings: [] }
  const file = relativePath(workflow.workspace, settings.retired)
  try {
    return parseRetiredList(file, readText(workflow.workspace, settings.retired))
  } catch (error) {
    if (!(error instanceof UsageError)) throw error
    return { entries: [], findings: [{ ...error.finding, check: 'retired' }] }
  }
}

function parseRetiredList(file: string, text: string): RetiredList {
  const entries = new Map<string, RetiredEntry>()
  const findings: Finding[] = repeatedKey(file, text)
  for (const document of parseDocuments(file, text)) {
    if ('reason' in document) {
      findings.push(malformed({ file, line: document.line }, `it is not valid YAML (${document.reason})`))
    } else if (!Array.isArray(document.value)) {
      findings.push(malformed({ file, line: document.lineOf([]) }, 'it is not a YAML list'))
    } else {
      for (const [index, item] of document.value.entries()) {
        const problem = problemOf(item)
        if (problem) {
          findings.push(malformed({ file, line: document.lineOf([index, ...problem.path]) }, problem.text))
          continue
        }
        const entry = entryOf(item, { file, line: document.lineOf([index]) })
        const key = JSON.stringify(entry.object)
        if (!entries.has(key)) entries.set(key, entry)
      }
    }
  }
  return { entries: findings.length > 0 ? [] : [...entries.values()], findings }
}

/** A forgotten dash merges two entries into one. `parseDocuments` lets the repeated keys pass. */
function repeatedKey(file: string, text: string): Finding[] {
  try {
    loadAll(text)
  } catch (error) {
    if (error instanceof YAMLException && error.reason === 'duplicated mapping key') {
      return [malformed({ file, line: error.mark.line + 1 }, 'an entry repeats a key, so a dash may be missing')]
    }
  }
  return []
}

function problemOf(item: unknown): { path: Path; text: string } | undefined {
  if (!isMapping(item)) return { path: [], text: 'an entry is not a mapping of apiVersion, kind and name' }
  const unknown = Object.keys(item).find((key) => !Object.hasOwn(FIELDS, key))
  if (unknown !== undefined) return { path: [unknown], text: `an entry has the unknown key "${unknown}"` }
  for (const [key, { required, form, expected }] of Object.entries(FIELDS)) {
    if ((item[key] ?? '') === '') {
      if (required) return { path: [], text: `an entry has no ${key}` }
      continue
    }
    const value = textOf(item[key])
    if (value === undefined) return { path: [key], text: `${key} must be ${expected}` }
    if (!form.test(value))
      return { path: [key], text: `${key} must be ${expected}, not ${JSON.stringify(value.slice(0, 300))}` }
  }
  return undefined
}

function entryOf(item: Mapping, location: Location): RetiredEntry {
  const field = (key: keyof typeof FIELDS) => textOf(item[key]) ?? ''
  const [version = '', group = ''] = field('apiVersion').split('/').reverse()
  const object = { group, kind: field('kind'), namespace: field('namespace') || undefined, name: field('name') }
  return { object, version, reason: field('reason').trim() || undefined, location }
}

export function malformed(location: Location, problem: string): Finding {
  return {
    check: 'retired',
    code: 'retired-list-invalid',
    severity: 'error',
    class: 'usage',
    title: 'The retired list is malformed',
    message: `The retired list ${location.file} is malformed at line ${location.line}: ${problem}. Nothing was deleted.`,
    advice:
      'Write a YAML list whose entries have apiVersion, kind and name, a namespace if the kind has one, and optionally a reason.',
    location,
  }
}
