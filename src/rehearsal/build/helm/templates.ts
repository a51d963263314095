/** Reads the code in a chart's templates, to tell what its output may depend on. It runs none of it. */
import { oncePer } from '../../../once.ts'
import { type Mapping, stringsIn } from '../../../repo/values.ts'
import { type Chart, chartsIn, textIn } from './chart.ts'

const ACTION = /\{\{(?:- )?\s*\/\*.*?(?:\*\/|$)|\{\{.*?(?:\}\}|$)/gs
const STRING = /"(?:\\.|[^"\\\n])*"?|`[^`]*`?/g
const isComment = (action: string) => /^\{\{(?:- )?\s*\/\*/.test(action)

/** Each `{{ … }}` of a text that is not a comment. */
export const actionsIn = (text: string): string[] => (text.match(ACTION) ?? []).filter((it) => !isComment(it))

export const stringsInCode = (code: string): string[] => (code.match(STRING) ?? []).map((it) => it.slice(1, -1))

/** Matches a call of a template function. `names` is a pattern. */
export const callOf = (names: string): RegExp => new RegExp(String.raw`(?<![\w.$])(?:${names})\b`)

export const LOOKUP = callOf('lookup')
export const HAS_API = /(?<![\w.$)])(?:\$\w*)?(?:\.\w+)*\.APIVersions\.Has\b/
/** `keys` and `values` are among these, since Go walks a map in random order. */
const RANDOM = callOf(
  'rand[A-Z]\\w*|uuidv4|shuffle|now|ago|gen(?:CA|PrivateKey|SelfSigned|Signed)\\w*|htpasswd|bcrypt|encryptAES|keys|values',
)
const SORTED_KEYS = /\bkeys\b.*sortAlpha/g
const TEST_HOOK = /helm\.sh\/hook["']?: *["']?test[\w-]*["']?\s*$/m
const API = /^[a-z][a-z\d.-]*\/v\d\w*(\/\w+)?$|^v1(\/\w+)?$/

/** The code of a text, without its string literals. */
export const codeIn = (text: string): string => actionsIn(text).join('\n').replace(STRING, '""')

/** Replaces a pattern in the code of a text, and nowhere else. */
export function replaceInCode(text: string, pattern: RegExp, replacement: string): string {
  const either = new RegExp(`(${STRING.source})|${pattern.source}`, 'g')
  return text.replace(ACTION, (action) =>
    isComment(action) ? action : action.replace(either, (_all, literal) => literal ?? replacement),
  )
}

/** Templates, and the other files that a template may hand to `tpl`. */
const isTemplate = (name: string, data: Buffer): boolean =>
  name.startsWith('templates/') ||
  (!/^crds\/|^(README|CHANGELOG)|\.md$|\.schema\.json$|^Chart\./i.test(name) &&
    data.includes('{{') &&
    !data.includes(0))

/** The text of a chart's own templates, by name. */
export const templatesOf = oncePer(
  (chart: Chart) =>
    new Map(
      [...chart.files].filter(([name, data]) => isTemplate(name, data)).map(([name]) => [name, textIn(chart, name)]),
    ),
)

/** The text of the templates of a chart and its subcharts. */
export const allTemplatesOf = (chart: Chart): string[] => chartsIn(chart).flatMap((it) => [...templatesOf(it).values()])

/** What templates use besides their values. Each of these may be different in the cluster, or on another run. */
export interface Uses {
  lookup: boolean
  /** A function whose result differs from run to run. */
  random: boolean
  revision: boolean
  kubeVersion: boolean
  /** `.Capabilities.APIVersions` is read as a list, and not only asked with `Has`. */
  apiList: boolean
  /** The APIs that `Has` may be asked about. It is absent if `Has` is never called. */
  apis?: string[]
}

/** `random` leaves out test hooks here. */
function usesOf(templates: string[]): Uses & { randomWithTests: boolean } {
  const code = templates.map(codeIn)
  const has = (pattern: RegExp) => code.some((it) => pattern.test(it))
  const literals = () => [...new Set(templates.flatMap(actionsIn).flatMap(stringsInCode))]
  return {
    lookup: has(LOOKUP),
    random: code.some(
      (it, index) => RANDOM.test(it.replace(SORTED_KEYS, '')) && !TEST_HOOK.test(templates[index] ?? ''),
    ),
    randomWithTests: has(RANDOM),
    revision: has(/\.Revision\b/),
    kubeVersion: has(/KubeVersion/),
    apiList: code.some((it) => /APIVersions/.test(it.replace(new RegExp(HAS_API, 'g'), ''))),
    apis: has(HAS_API) ? literals().filter((it) => API.test(it)) : undefined,
  }
}

const usesOfChart = oncePer((chart: Chart) => usesOf(allTemplatesOf(chart)))

/** The values count too, since a chart may hand any of them to `tpl`. */
export function usesOfRelease(chart: Chart, values: Mapping, runsTests: boolean): Uses {
  const [inChart, inValues] = [usesOfChart(chart), usesOf(stringsIn(values))]
  return {
    lookup: inChart.lookup || inValues.lookup,
    random: (runsTests ? inChart.randomWithTests : inChart.random) || inValues.random,
    revision: inChart.revision || inValues.revision,
    kubeVersion: inChart.kubeVersion || inValues.kubeVersion,
    apiList: inChart.apiList || inValues.apiList,
    apis: (inChart.apis || inValues.apis) && [...(inChart.apis ?? []), ...(inValues.apis ?? [])],
  }
}
