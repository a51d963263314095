/**
 * Keeps the values of Secrets out of what the gate prints. The gate reads no Secret, so it can't search a message for
 * the values. It keeps the parts of the message that are known to be safe, and withholds all the rest.
 */
import { type Finding, idOf } from '../findings.ts'
import { at } from '../repo/values.ts'
import { isErrorWord } from './error-words.ts'
import { type FluxObject, ownerIdOf } from './objects.ts'

const WITHHELD = '***'

const NAME = String.raw`[a-z\d][a-z\d_.:/@+-]{0,316}`
const QUOTED_NAME = `(?:"(?:${NAME})?"|'${NAME}')`
const KIND = '(?:[A-Z]{1,8}[a-z]{1,24}){1,8}'
const API_VERSION = String.raw`[a-z\d./-]{0,253}v\d\w{0,12}`
const KEYS = String.raw`(?:\.[\w/-]{1,253}|\[(?:\d{1,4}|[\w./-]{1,253}|name="[\w.-]{1,253}")\])`
const FIELD_ERROR = '(?:Invalid|Required|Unsupported|Duplicate|Forbidden|Too |Not found|field not|expected|duplicate)'
const DURATION = String.raw`(?:[\d.]{1,12}[hmµn]?s?){1,3}(?<=[hms])`
const ADDRESS = String.raw`[\w.-]{1,253}(?::\d{1,5})?/[\w.:/-]{0,400}`
const LITERAL = String.raw`(?:"[^"\n]{0,300}"|'[^'\n]{0,300}')`

/** The places in which upstream's errors put a name, a field, a file or a rule, and never a value. */
const SAFE = [
  // Objects.
  String.raw`'?${KIND}(?:\.v\d[\w.[\]-]{1,260})?/${NAME}'?(?: status: '\w{1,32}')?`,
  String.raw`(?:${KIND}|[a-z]{2,62}s)(?:\.[a-z\d.-]{1,253})? ${QUOTED_NAME}(?= (?:is invalid: |is forbidden|is not ready|not found|already exists|in namespace))`,
  String.raw`(?:webhook|service|serviceaccount|[Pp]olicy|\w{1,20}Policy|binding|container|namespace|volume|dependency|User|resource|API group|cannot patch|failed for|values reference|with key|decrypt and format|Secret field|PodSecurity|ReplicaSet|conflict with|Running) ${QUOTED_NAME}`,
  `(?:for release|previous release|with chart|for revision|for object|applying object|rule|Policy) ${NAME}`,
  `(?:with kind |Kind=|handled as a )${KIND}|for kind "${KIND}"|in version "${API_VERSION}"`,
  String.raw`\(${NAME};(?= ${API_VERSION}, Kind=)|${API_VERSION}(?=, Kind=)|${KIND}(?= in version ")`,
  String.raw`image "[\w./:@-]{1,400}"|\(strict mode\): "\w{1,253}"`,
  // Reasons, and the names under which Kyverno and Gatekeeper list their policies and rules.
  String.raw`^${KIND}(?=: )|(?:failed \(|reason: |Warning |status: )${KIND}(?=[):,])|${KIND}=(?:True|False|Unknown)(?:: ${KIND}(?=:|$))?`,
  String.raw`(?<=following policies[\s\S]{0,2000}\n {0,2})${NAME}(?<=:)(?=\s)|(?<=denied the request: |\n)\[(?:denied by )?[a-z][a-z\d]*(?:-[a-z\d]+){1,20}\](?= )`,
  // Fields.
  String.raw`\.?[a-z]\w{0,62}${KEYS}{0,30}(?=: ${FIELD_ERROR})`,
  String.raw`\.?(?:spec|metadata|status|data|stringData|securityContext|resources|Values)${KEYS}{1,30}(?:=(?:true|false))?`,
  String.raw`(?:unknown field|missing required field) "[\w.[\]-]{1,253}"|(?:struct field|of type) [\w.*[\]]{1,253}`,
  String.raw`at path /[\w./-]{0,300}|at '(?:/[\w./-]{0,300})?'(?=: )|at <[^<>\n]{1,200}>(?=:)|interface \{\}(?:\.\w{1,63})?`,
  String.raw`Additional property [\w.-]{1,253}(?= is not allowed)`,
  // Files, and places in them.
  String.raw`['"]?[\w./-]{1,300}\.(?:ya?ml|json|tpl|txt|env)(?::\d{1,6}){0,2}['"]?|'?/tmp/kustomization-[\w./-]{1,300}'?`,
  String.raw`(?:resources from|accumulation of path) '[\w./-]{1,300}'|line \d{1,6}(?=:)|defined at line \d{1,6}`,
  // What a rule asks for.
  `(?:supported values:|must be one of|(?:missing|additional) propert(?:y|ies)) ${LITERAL}(?:, ${LITERAL}){0,50}`,
  String.raw`(?:validation is|should match|match pattern|regular expression|e\.g\.) ${LITERAL}(?:, {1,2}or ${LITERAL}){0,5}`,
  String.raw`(?:more than|less than|greater than|equal to|at most|at least|want|Group|between \d{1,9} and|RFC) \d{1,9}`,
  // Charts and sources. An address with a user or a query may hold credentials, and is withheld.
  String.raw`no '[\w.-]{1,253}'(?= chart)|version matching ${LITERAL}|for semver: \S{1,99}`,
  `(?:failed to get|unable to clone|failed to fetch|GET) '?(?:oci://|https?://|ssh://git@)${ADDRESS}'?`,
  // Requests, times and counts.
  String.raw`(?:Get|Post|Put|Patch|Delete) "https?://${ADDRESS}(?:\?timeout=\w{1,9})?"|(?:tcp|udp) [\d.:>-]{1,44}`,
  String.raw`(?:status code:?|HTTP|exit code) \d{1,3}|(?:after|timeout of) ${DURATION}|\d{1,3}(?= (?:errors? occ|attempt|conflict))|\d{1,4}/\d{1,4}(?= nodes)`,
  // These quotes hold another error.
  String.raw`err='|(?:loader\.New|accumulateDirectory:) "|'(?=validation (?:error|failure))`,
  // Terms that are not plain words.
  'MalformedYAMLError|YAMLToJSON|UnmarshalJSON|HelmRelease|BackoffLimitExceeded|DeadlineExceeded|key=value',
  'allowPrivilegeEscalation|runAsNonRoot|runAsUser|seccompProfile|hostPath|hostNetwork',
]

/** A value is withheld whole, even where it is made of an error's words. */
const VALUE = [
  String.raw`"(?:[^"\\]|\\.){0,4000}"(?!\w)|'[^\n]{0,4000}?'(?![^\s,.:;)\]])|\x60[^\x60]{0,4000}\x60`,
  String.raw`(?:[^\s{]{0,99}\{|map\[).*?(?:[}\]](?=[:;] |\]?(?:\n|$| && ))|(?=\n|$))`,
  String.raw`(?<=literal source |literal sources \[).*?(?=\]: invalid literal|, expected key=|\n|$)|(?<=(?:Invalid|Unsupported|Duplicate) value: )[^\s:]+`,
]

/** A safe part ends where a word does, so that it can't be the start of a longer value. */
const END = String.raw`(?:(?<=['"])|(?=[.,:;)\]'"]{0,9}(?:\s|$)))`
const PART = new RegExp(String.raw`(?<safe>\s+|(?:${SAFE.join('|')})${END}|[([])|(?<value>${VALUE.join('|')})|\S+`, 'g')

function withholdWord(text: string): string {
  const [, word = '', closing = ''] = /^(.*?(?:\(s\))?)([.,:;!?)\]'"]{0,9})$/.exec(text) ?? []
  return /^[-*|&=!]{0,3}$/.test(word) || isErrorWord(word) ? text : WITHHELD + closing
}

/** The message with its objects, fields, files and reasons, and `***` for whatever else it holds. */
export function withholdValues(message: string): string {
  const parts = [...message.matchAll(PART)].map(
    ({ 0: text, groups }) => groups?.safe ?? (groups?.value ? WITHHELD : withholdWord(text)),
  )
  return parts.join('').replace(/\*{3}(?: ?\*{3})+/g, WITHHELD)
}

/** A YAML error or a generator's does not say what kind of object it was reading, so it may be a Secret. */
const ABOUT_SECRET = /Secret|\bsecret|stringData|(?<![\w.])yaml: |converting YAML|KV pairs|literal source/

export const withholdIfAboutSecret = (message: string): string =>
  ABOUT_SECRET.test(message) ? withholdValues(message) : message

/** Finds a Kustomization or a HelmRelease by its id. */
type FindLayer = (id: string) => FluxObject | undefined

/** Whether a Kustomization or HelmRelease reads or decrypts a Secret, or may have been handed values from one. */
export function readsSecrets(layer: FluxObject, find: FindLayer): boolean {
  const seen = new Set<FluxObject>()
  for (let next: FluxObject | undefined = layer; next && !seen.has(next); next = find(ownerIdOf(next) ?? '')) {
    seen.add(next)
    const { spec } = next
    const references = spec?.valuesFrom ?? spec?.postBuild?.substituteFrom ?? []
    if (at(spec, 'decryption') || references.some(({ kind }) => kind === 'Secret')) return true
    // The layer that applies this one can put a Secret's value only into these fields.
    if (!['values', 'valuesFrom', 'postRenderers', 'postBuild', 'patches'].some((field) => at(spec, field))) break
  }
  return false
}

const LAYER_ID = /\b(?:Kustomization|HelmRelease)\/[a-z\d-]{1,63}\/[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?/g

/**
 * Withholds the values in a finding's evidence if it names a layer that reads Secrets, or one that is unknown. That
 * covers a parent whose health check quotes its child.
 */
export function withholdForLayers<F extends Finding>(finding: F, find: FindLayer): F {
  const { object, message, evidence } = finding
  if (!evidence) return finding
  const ids = [object && idOf(object), message, ...evidence].join('\n').match(LAYER_ID) ?? []
  const mayEcho = ids.map(find).some((layer) => !layer || readsSecrets(layer, find))
  return mayEcho ? { ...finding, evidence: evidence.map(withholdValues) } : finding
}
