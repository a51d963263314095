/** The API server's grammar for label keys and values, for text that may hold placeholders. */

export interface GrammarFault {
  /** Completes "it …". */
  reason: string
  /** A valid spelling, if anything of the text can be kept. */
  suggestion?: string
}

const NAME_LIMIT = 63
const PREFIX_LIMIT = 253

/** Stands in for a placeholder: valid wherever it is, and of no known length. */
const HOLE = '\uE000'
const ACTION = String.raw`(?:[^{]|\{(?!\{))*?(?:-\}\}\s*|\}\}+)`
const PLACEHOLDER = new RegExp(
  [
    // A dash inside the braces of a Go template takes the white space beside them away.
    String.raw`(?<!\s)\s*\{\{-${ACTION}|\$?\{\{${ACTION}`,
    String.raw`\$\$?\{(?:[^{}]|\{[^{}]*\})*\}`,
    String.raw`\$\([^()]*\)|\$[A-Z_][A-Z\d_]+|__[A-Z][A-Z\d_]{0,99}__`,
    '<<[^<>]*>>|<%[^<%]*%>|<path:[^<>]*>',
  ].join('|'),
  'g',
)
/** With a branch, a loop, or a template that writes a template, the text that comes out cannot be told. */
const CONTROL_FLOW = /\{\{-?\s*(?:if|else|range|with|end)\b|\{%|\{\{[^{}]+\{\{/
/** Nearly all keys and values, in one cheap test. */
const PLAINLY_VALID = /^[a-z\d](?:[\w.-]{0,61}[a-z\d])?$/i

const lengthOf = (text: string) => text.replaceAll(HOLE, '').length

function nameProblem(name: string): string | undefined {
  const illegal = /[^\w.\uE000-]/u.exec(name)?.[0]
  if (illegal) return `contains ${JSON.stringify(illegal)}, and only letters, digits, "-", "_" and "." are allowed`
  if (/^[-_.]|[-_.]$/.test(name)) return 'must start and end with a letter or a digit'
  const length = lengthOf(name)
  return length > NAME_LIMIT ? `has ${length} characters, and the limit is ${NAME_LIMIT}` : undefined
}

function keyProblem(key: string): string | undefined {
  const [name = '', prefix, ...more] = key.split('/').reverse()
  if (more.length > 0) return 'has more than one "/"'
  if (name === '') return 'has an empty name'
  if (prefix === undefined) return nameProblem(name)
  if (!prefix.split('.').every((part) => /^(?!-)[a-z\d\uE000-]+(?<!-)$/.test(part))) {
    return 'has a prefix that is not a lower-case DNS name'
  }
  if (lengthOf(prefix) > PREFIX_LIMIT) return `has a prefix of over ${PREFIX_LIMIT} characters`
  const problem = nameProblem(name)
  return problem && `has a name, after the "/", that ${problem}`
}

const trimmed = (text: string, limit: number) =>
  text
    .replace(/^[-_.]+/, '')
    .slice(0, limit)
    .replace(/[-_.]+$/, '')

function spellName(text: string): string {
  const unaccented = text.normalize('NFKD').replace(/\p{M}/gu, '')
  const spelled = unaccented.replace(/:?\/+/g, '.').replaceAll('+', '_')
  return trimmed(spelled.replace(/[^\w.\uE000-]+/g, '-'), NAME_LIMIT)
}

function spellKey(key: string): string {
  const [first = '', ...rest] = key.replace(/^\w+:\/\//, '').split('/')
  const name = spellName(rest.join('/'))
  if (name === '') return spellName(first)
  const parts = first.split('.').map((part) => spellName(part).toLowerCase().replace(/[_.]/g, '-'))
  const prefix = trimmed(parts.filter(Boolean).join('.'), PREFIX_LIMIT)
  return prefix ? `${prefix}/${name}` : name
}

function faultOf(text: string, problemOf: typeof keyProblem, spell: typeof spellKey): GrammarFault | undefined {
  if (PLAINLY_VALID.test(text) || CONTROL_FLOW.test(text)) return undefined
  const placeholders: string[] = []
  const literal = text.replaceAll(HOLE, '\uFFFD').replace(PLACEHOLDER, (placeholder) => {
    placeholders.push(placeholder.trim())
    return HOLE
  })
  const reason = problemOf(literal)
  if (!reason) return undefined
  const suggestion = spell(literal).replaceAll(HOLE, () => placeholders.shift() ?? '')
  return suggestion ? { reason, suggestion } : { reason }
}

export const keyFault = (key: string): GrammarFault | undefined => faultOf(key, keyProblem, spellKey)
export const valueFault = (value: string): GrammarFault | undefined => faultOf(value, nameProblem, spellName)
