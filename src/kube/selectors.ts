/** Label and field selectors: whether an object matches one, and the one query that covers several. */
import { valueAt } from '../repo/values.ts'
import type { KubeObject, Query } from './cluster.ts'

/** Without `values`, the term only asks whether the key is there. */
interface Term {
  key: string
  values?: string[]
  isNegated: boolean
}

/** Proxies refuse a URL of more than about 8 kB. */
const LONGEST_VALUES = 3000

const TERM = /(!?)([^\s!=,]+)\s*(?:(!=|==?)\s*([^\s,]*)|\s(in|notin)\s*\(([^)]*)\))?/g

const termsOf = (selector = ''): Term[] =>
  [...selector.matchAll(TERM)].map(([, absent, key = '', operator, value, membership, list]) => ({
    key,
    values: value === undefined ? list?.split(',').map((it) => it.trim()) : [value],
    isNegated: absent === '!' || operator === '!=' || membership === 'notin',
  }))

const holds = ({ values, isNegated }: Term, actual: unknown) =>
  isNegated !== (values ? values.includes(actual as string) : actual !== undefined)

/** The test that the API server applies for a query. */
export function matcherOf({ namespace, labelSelector, fieldSelector }: Query): (object: KubeObject) => boolean {
  const labels = termsOf(labelSelector)
  const fields = termsOf(fieldSelector).map((term) => ({ ...term, path: term.key.split('.') }))
  return (object) =>
    (!namespace || (object.metadata.namespace ?? namespace) === namespace) &&
    labels.every((term) => holds(term, object.metadata.labels?.[term.key])) &&
    fields.every((term) => holds(term, valueAt(object, term.path) ?? ''))
}

export const keysOf = (selector: string | undefined): string[] => termsOf(selector).map(({ key }) => key)

/** A narrow query that finds all that any of these does. They must agree in all but namespace and selectors. */
export function covering(queries: Query[]): Query {
  const [first = {}] = queries
  if (queries.length === 1) return first
  const required = queries.map(({ labelSelector }) => termsOf(labelSelector).filter(({ isNegated }) => !isNegated))
  const labels = (required[0] ?? []).flatMap(({ key }) => {
    const terms = required.map((all) => all.find((term) => term.key === key))
    if (terms.includes(undefined)) return []
    const values = [...new Set(terms.flatMap((term) => term?.values ?? []))].join()
    return terms.every((term) => term?.values) && values.length <= LONGEST_VALUES ? `${key} in (${values})` : key
  })
  // A field selector has no `in`, so only the terms that all have in common can stay.
  const fields = queries.map(({ fieldSelector }) => fieldSelector?.split(',') ?? [])
  return {
    ...first,
    namespace: queries.every(({ namespace }) => namespace === first.namespace) ? first.namespace : undefined,
    labelSelector: labels.join(),
    fieldSelector: fields[0]?.filter((term) => fields.every((others) => others.includes(term))).join(),
  }
}
