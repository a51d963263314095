/** Reads the code in a chart's templates, to tell what its output may depend on. It runs none of it. */
import { oncePer } from '../../../once.ts'
import { type Chart, chartsIn, textIn } from './chart.ts'

const ACTION = /\{\{(?:- )?\s*\/\*.*?(?:\*\/|$)|\{\{.*?(?:\}\}|$)/gs
const STRING = /"(?:\\.|[^"\\\n])*"?|`[^`]*`?/g
const isComment = (action: string) => /^\{\{(?:- )?\s*\/\*/.test(action)

/** Each `{{ … }}` of a text, but for comments. */
export const actionsIn = (text: string): string[] => (text.match(ACTION) ?? []).filter((it) => !isComment(it))

export const stringsInCode = (code: string): string[] => (code.match(STRING) ?? []).map((it) => it.slice(1, -1))

/** A call of one of these functions. */
export const callOf = (names: string): RegExp => new RegExp(String.raw`(?<![\w.$])(?:${names})\b`)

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
export const isTemplate = (name: string, data: Buffer): boolean =>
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

/** Those of its subcharts too. */
export const allTemplatesOf = (chart: Chart): string[] => chartsIn(chart).flatMap((it) => [...templatesOf(it).values()])
