/** Reads the objects and policies that a failure message names. */
import type { ObjectRef } from '../findings.ts'
import { blankQuotes, errorText, OBJECT } from './failure-text.ts'

function toRef(text = ''): ObjectRef {
  const [kind = '', second = '', third] = text.split('/')
  return third === undefined ? { kind, name: second } : objectRef({ kind, namespace: second, name: third })
}

function objectRef({ group, kind = '', namespace, name = '' }: Record<string, string | undefined>): ObjectRef {
  return { ...(group !== undefined && { group }), kind, ...(namespace && { namespace }), name }
}

/** Gives the matches that start outside quotes. Inside them, an error's text can imitate an entry of the list. */
function unquotedMatches(text: string, pattern: RegExp): RegExpExecArray[] {
  const blanked = blankQuotes(text)
  return [...text.matchAll(pattern)].filter(({ index }) => blanked[index] === text[index])
}

// Only plain words may come first. After an object or a webhook, the list is something that their error quotes.
const PRUNE_LIST = /^(?:[^"'\n/]{0,200}: )?delete failed, errors: /
// Flux puts no space after the semicolon, whereas prose does.
const PRUNE_ENTRY = new RegExp(`;(${OBJECT}) (?:delete|query|label selector) failed: `, 'g')
/** The semicolon after the last entry, with what a cut at 32,768 bytes left of the next one. */
const PRUNE_END = /;(?:[A-Z][A-Za-z0-9-]{0,62}(?:\/[^\s;]{0,317}(?: [a-z ]{0,21}:?)?)?)?(?:\.\.\.)?$/

/** Each object that Flux could not delete, with its error. An entry whose name was cut off is left out. */
export function pruneFailures(message: string): { object: ObjectRef; error: string }[] {
  const text = errorText(message)
  const start = PRUNE_LIST.exec(text)
  if (!start) return []
  const list = `;${text.slice(start.index + start[0].length).replace(PRUNE_END, '')}`
  const entries = unquotedMatches(list, PRUNE_ENTRY)
  return entries.map((entry, position) => ({
    object: toRef(entry[1]),
    error: list.slice(entry.index + entry[0].length, entries[position + 1]?.index).trim(),
  }))
}

const OBJECT_LINE = new RegExp(`^${OBJECT}$`, 'gm')

/** The objects that a deleted Kustomization left behind. */
export function unprunedObjects(message: string): ObjectRef[] {
  const list = /^unable to prune objects:\s*([\s\S]*)/.exec(errorText(message))?.[1] ?? ''
  return [...list.matchAll(OBJECT_LINE)].map(([line]) => toRef(line))
}

const HEALTH_LIST = /(?:timeout waiting for|failed early due to stalled resources):? (?=\[)/
const HEALTH_ENTRY = new RegExp(
  String.raw`(?:^\[|, )(?:(${OBJECT}) status: '(\w{1,32})'|can't determine status for (${OBJECT})(?=, |\]))`,
  'g',
)

/** The objects that a health check gave up on, each with its kstatus: `Failed`, `InProgress`, `NotFound`… */
export function unhealthyObjects(message: string): { object: ObjectRef; status: string }[] {
  const text = errorText(message)
  const start = HEALTH_LIST.exec(text)
  if (!start) return []
  return unquotedMatches(text.slice(start.index + start[0].length), HEALTH_ENTRY).map(
    ([, object, status = 'Unknown', undetermined]) => ({ object: toRef(object ?? undetermined), status }),
  )
}

const APPLY_STEPS = [
  'dry-run failed|apply failed|not found:|namespace not specified|immutable field detected',
  'metadata.managedFields cleanup failed|failed to migrate API version|(?:patch|creation) failure|is SOPS encrypted',
].join('|')
const FLUX_FORM = new RegExp(String.raw`(?:^|: \[?)(${OBJECT}) (?:${APPLY_STEPS})`)

const NAME = String.raw`(?<name>[^\s"/]{1,253})`
const KIND = '(?<kind>[A-Z][A-Za-z0-9]{0,62})'
const NAMESPACE = '(?<namespace>[a-z0-9-]{0,63})'
const GROUP = '(?<group>[a-z0-9.-]{0,253})'
/** Helm's own wordings, then those of the errors that it passes on bare. */
const HELM_FORMS = [
  String.raw`(?:failed for|while applying) object ${NAMESPACE}/${NAME} ${GROUP}/\w{1,32}, Kind=${KIND}`,
  `cannot patch "${NAME}" with kind ${KIND}`,
  ` ${KIND} "${NAME}" in namespace "${NAMESPACE}"(?: exists and cannot be imported|:)`,
  `mapping not found for name: "${NAME}" namespace: "${NAMESPACE}" from "[^"]{0,253}": no matches for kind "${KIND}"`,
  String.raw`[:*] ${KIND}(?:\.${GROUP})? "${NAME}" is invalid`,
  `resource ${KIND}/${NAMESPACE}/${NAME} was blocked`,
].map((form) => new RegExp(form))

/** The object that could not be applied; the first, if there are several. */
export function failedObject(message: string): ObjectRef | undefined {
  const text = errorText(message)
  const [first] = [FLUX_FORM, ...HELM_FORMS]
    .map((form) => form.exec(text))
    .filter((match) => match !== null)
    .sort((a, b) => a.index - b.index)
  return first && (first.groups ? objectRef(first.groups) : toRef(first[1]))
}

/** The API server names a missing object by its resource, in lower case and often in the plural. */
const NEEDED_KINDS = [
  ...['Namespace', 'Secret', 'ConfigMap', 'ServiceAccount', 'Role', 'ClusterRole'],
  ...['PriorityClass', 'RuntimeClass', 'StorageClass', 'IngressClass'],
  ...['GitRepository', 'OCIRepository', 'HelmRepository', 'HelmChart', 'Bucket', 'ExternalArtifact'],
]
const MISSING_FORMS = [
  String.raw`\b(?<kind>[A-Za-z]{1,63})(?:\.[a-z0-9.]{1,253})? "(?<name>[\w.:-]{1,253})" not found`,
  String.raw`\bno ${KIND} with name (?<name>[\w.-]{1,253})`,
  String.raw`could not resolve ${KIND} chart values reference '${NAMESPACE}/(?<name>[\w.-]{1,253})'`,
  String.raw`\bSource '${KIND}/(?:${NAMESPACE}/)?(?<name>[\w.-]{1,253})' not found`,
].map((form) => new RegExp(form))

/** The object that an error says does not exist. */
export function missingObject(message: string): Pick<ObjectRef, 'kind' | 'name'> | undefined {
  const { kind: resource = '', name } = MISSING_FORMS.map((form) => form.exec(message)).find(Boolean)?.groups ?? {}
  const singular = resource
    .toLowerCase()
    .replace(/ies$/, 'y')
    .replace(/(?<=ss)es$|(?<!s)s$/, '')
  return name ? { kind: NEEDED_KINDS.find((kind) => kind.toLowerCase() === singular) ?? singular, name } : undefined
}

const DENIAL =
  /admission webhook "(?<webhook>[^\s"]{1,253})" denied the request:?|[Pp]olicy ['"](?<policy>[^\s'"]{1,253})['"](?: with binding \S{1,255})? denied request/g
const KYVERNO_REPORT = /(?:blocked due to the following policies|for resource violations?):?\s*/
/** The report is YAML, in which only policies start a line. */
const KYVERNO_POLICY = /^"?([a-z0-9][a-z0-9./-]{0,316})"?:(?=\s|$)/gm
const KYVERNO_CEL_POLICY = /(?:^|[;\n])[ \t]{0,9}Policy ([a-z0-9][a-z0-9./-]{0,316}) (?:failed|error):/g
const GATEKEEPER_CONSTRAINT = /^ ?\[(?:denied by )?([a-z0-9][a-z0-9.-]{0,252})\] /gm

function policiesIn(denial: string, webhook: string): string[] {
  const names = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, name = '']) => name)
  const report = KYVERNO_REPORT.exec(denial)
  if (report) return names(denial.slice(report.index + report[0].length), KYVERNO_POLICY)
  if (webhook.includes('kyverno')) return names(denial, KYVERNO_CEL_POLICY)
  return webhook.includes('gatekeeper') ? names(denial, GATEKEEPER_CONSTRAINT) : []
}

/** The policies that denied a request, and the first webhook that did. A webhook that was down denied nothing. */
export function refusedBy(message: string): { policies: string[]; webhook?: string } {
  const text = errorText(message)
  const denials = unquotedMatches(text, DENIAL)
  const policies = denials.flatMap(({ 0: head, index, groups }, position) => {
    const denial = text.slice(index + head.length, denials[position + 1]?.index)
    return groups?.policy ?? policiesIn(denial, groups?.webhook ?? '')
  })
  const webhook = denials.find(({ groups }) => groups?.webhook)?.groups?.webhook
  return { policies: [...new Set(policies)], ...(webhook && { webhook }) }
}
