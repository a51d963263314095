/** An unquoted scalar that some reader of Kubernetes YAML takes for something other than a string. */
export class Unquoted {
  readonly text: string
  /** A `word` is a boolean in YAML 1.1 alone, such as `yes` or `off`. */
  readonly type: 'boolean' | 'word' | 'number' | 'date'

  constructor(text: string, type: Unquoted['type']) {
    this.text = text
    this.type = type
  }

  // With this tag and `toString`, the parser keeps a key such as `on` or `8080` as it was typed.
  get [Symbol.toStringTag](): string {
    return 'Unquoted'
  }

  toString(): string {
    return this.text
  }
}

export type Mapping = Record<string, unknown>
/** The keys and indexes that lead from a document's root to a value. */
export type Path = (string | number)[]

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Unquoted)

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

export const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' ? value : value instanceof Unquoted ? value.text : undefined

export const textsOf = (value: unknown): string[] => [value].flat().flatMap((item) => textOf(item) ?? [])

export const isTrue = (value: unknown): boolean => /^(true|yes|on|y)$/i.test(textOf(value) ?? '')
export const isFalse = (value: unknown): boolean => /^(false|no|off|n)$/i.test(textOf(value) ?? '')

export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((parent, key) => (isMapping(parent) ? parent[key] : undefined), value)
}

/** Like `at`, for a path that may lead through lists. */
export const valueAt = (value: unknown, path: Path): unknown =>
  path.reduce((parent, step) => (parent as Record<string, unknown> | undefined)?.[step], value)

/** Every string at any depth, keys aside. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return (isMapping(value) ? Object.values(value) : listOf(value)).flatMap(stringsIn)
}

/** Flux's `MergeMaps`. As there, a map that only one side has is shared with the result, not copied. */
export const mergeMaps = (a: Mapping, b: Mapping): Mapping =>
  Object.fromEntries([
    ...Object.entries(a),
    ...Object.entries(b).map(([key, value]) => {
      const earlier = Object.hasOwn(a, key) ? a[key] : undefined
      return [key, isMapping(value) && isMapping(earlier) ? mergeMaps(earlier, value) : value]
    }),
  ])

/** Whether a name stands as a whole word in any text of a value. */
export const mentions = (value: unknown, name: string): boolean =>
  stringsIn(value).some((text) => text.split(/[^\w.-]+/).includes(name))
