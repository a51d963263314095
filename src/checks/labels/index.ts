import type { Finding } from '../../findings.ts'
import type { Manifest } from '../../repo/manifest.ts'
import { isMapping, Unquoted } from '../../repo/values.ts'
import { type GrammarFault, keyFault, valueFault } from './grammar.ts'
import { labelsOf } from './patches.ts'
import type { Label } from './sites.ts'

type LabelProblem = Pick<Finding, 'code' | 'title' | 'message' | 'advice'> & { isWarning?: boolean }

/** What the parser makes of the inner braces of an unquoted `{{ … }}`, as a key. */
const UNQUOTED_TEMPLATE = '[object Object]'
/** A directive of a strategic merge patch, or an anchor or expression of Kyverno. */
const DIRECTIVE = /^(?:\$patch|[=X^<]?\(.*\))$/s
/** Kyverno adds this label if it is absent. */
const ADD_ANCHOR = /^\+\((.*)\)$/s
/** Cilium names the source of a label before its key. */
const CILIUM_SOURCE = /^(?:k8s|any|reserved|container|cidr|node|fqdn):/
/** A JMESPath expression, as in Chainsaw's test manifests. */
const EXPRESSION = /^\([^$(@]*[$(@].*\)$/
const ENCRYPTED = /^ENC\[\w+,data:/
const QUOTED_LENGTH = 300

const quote = (text: string) => JSON.stringify(text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH)}…` : text)

export function checkLabels(manifest: Manifest): Finding[] {
  return labelsOf(manifest).flatMap((label) =>
    problemsOf(label).map(
      ({ isWarning, ...text }): Finding => ({
        check: 'labels',
        ...text,
        ...(isWarning ? { severity: 'warning' } : { severity: 'error', class: 'real' }),
        location: { file: manifest.file, line: label.line() },
      }),
    ),
  )
}

function problemsOf(label: Label): LabelProblem[] {
  const { isCustomSelector, isValueOnly } = label
  const key = ADD_ANCHOR.exec(label.key)?.[1] ?? label.key
  if (key === UNQUOTED_TEMPLATE || DIRECTIVE.test(key) || ENCRYPTED.test(key)) return []
  const isPattern = isCustomSelector && (/[*?]/.test(key) || CILIUM_SOURCE.test(key))
  const fault = isValueOnly || isPattern ? undefined : keyFault(key)
  return [fault && invalidKey(key, fault), valueProblem({ ...label, key })].filter((problem) => problem !== undefined)
}

function valueProblem({ key, value, isCustomSelector, isOwn }: Label): LabelProblem | undefined {
  if (value instanceof Unquoted) return unquoted(key, value)
  if (typeof value === 'string') {
    const isPattern = isCustomSelector && /[*?]/.test(value)
    const fault = isPattern || ENCRYPTED.test(value) || EXPRESSION.test(value) ? undefined : valueFault(value)
    return fault && invalidValue(key, value, fault)
  }
  const isCollection = Array.isArray(value) || (isMapping(value) && !(UNQUOTED_TEMPLATE in value))
  if (!isOwn || !isCollection) return undefined
  return {
    code: 'label-type',
    title: 'A label value is not a string',
    message: `The label ${quote(key)} holds a ${Array.isArray(value) ? 'list' : 'mapping'}, and a label value must be a string.`,
    advice: 'Check the indentation, or move the data to an annotation.',
  }
}

function invalidKey(key: string, { reason, suggestion }: GrammarFault): LabelProblem {
  return {
    code: 'label-key',
    title: 'A label key is invalid',
    message: `The label key ${quote(key)} is invalid: it ${reason}. The API server will refuse it.`,
    advice: suggestion ? `Write ${quote(suggestion)} instead.` : 'Use a key of the form `name` or `example.com/name`.',
  }
}

function invalidValue(key: string, value: string, { reason, suggestion }: GrammarFault): LabelProblem {
  return {
    code: 'label-value',
    title: 'A label value is invalid',
    message: `The value ${quote(value)} of the label ${quote(key)} is invalid: it ${reason}. The API server will refuse it.`,
    advice: `${suggestion ? `Write ${quote(suggestion)} instead, or move` : 'Move'} the text to an annotation, which may hold anything.`,
  }
}

const READ_AS = {
  boolean: 'it is read as a boolean',
  word: 'Kubernetes reads it as a boolean, as YAML 1.1 does',
  number: 'it is read as a number',
  date: 'kustomize rewrites it as a timestamp with colons',
}

function unquoted(key: string, { text, type }: Unquoted): LabelProblem {
  const fault = valueFault(text)
  return {
    code: type === 'date' ? 'label-date' : 'label-type',
    title: 'A label value needs quotes',
    message: `The value ${text.slice(0, QUOTED_LENGTH)} of the label ${quote(key)} is unquoted, so ${READ_AS[type]}. A label value must be a ${type === 'date' ? 'valid ' : ''}string.`,
    advice: `Quote it: ${quote(fault?.suggestion ?? text)}.`,
    // Applied without kustomize, a date stays as it was typed.
    isWarning: type === 'date',
  }
}
