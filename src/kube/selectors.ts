/** Label and field selectors: whether an object matches one, and the one query that covers several. */
import { isDeepStrictEqual } from 'node:util'
import { append } from '../lists.ts'
import { oncePer } from '../once.ts'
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

/** A query's terms, each with the way to read its key from an object. */
const testsOf = ({ labelSelector, fieldSelector }: Query) => [
  ...termsOf(labelSelector).map(({ key, ...term }) => ({
    ...term,
    key: `metadata.labels.${key}`,
    read: (it: KubeObject) => it.metadata.labels?.[key],
  })),
  ...termsOf(fieldSelector).map((term) => {
    const path = term.key.split('.')
    return { ...term, read: (it: KubeObject) => valueAt(it, path) ?? '' }
  }),
]

/** The test that the API server applies for a query. */
export function matcherOf(query: Query): (object: KubeObject) => boolean {
  const { namespace } = query
  const tests = testsOf(query)
  return (object) =>
    (!namespace || (object.metadata.namespace ?? namespace) === namespace) &&
    tests.every((test) => holds(test, test.read(object)))
}

/** Answers many queries from one list. To test each object for each query would take the square of a fleet's size. */
export function indexOf(objects: KubeObject[]): (query: Query) => KubeObject[] {
  const byValueOf = oncePer((_key: string, read: (object: KubeObject) => unknown) => {
    const byValue = new Map<unknown, KubeObject[]>()
    for (const object of objects) append(byValue, read(object), object)
    return byValue
  })
  return (query) =>
    testsOf(query)
      .filter(({ values, isNegated }) => values?.length === 1 && !isNegated)
      .map(({ key, read, values }) => byValueOf(key, read).get(values?.[0]) ?? [])
      .reduce((fewest, others) => (others.length < fewest.length ? others : fewest), objects)
      .filter(matcherOf(query))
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

/** Whether a query that `covering` gave finds all that another does. */
export const covers = (wide: Query, query: Query): boolean => isDeepStrictEqual(covering([wide, query]), wide)
