/** What keeps one YAML file from taking more than a few seconds, or all the memory. */
import { UsageError } from '../usage-error.ts'
import { isMapping } from './values.ts'

/** The schemas of CRDs are skipped, and do not count. */
export const MAX_PARSED_MIB = 32
export const MAX_DOCUMENTS = 50_000
/** Each key and each value is a node. */
export const MAX_NODES = 2_000_000
export const MAX_ALIASED_VALUES = 1_000_000
export const MAX_DEPTH = 500

/** How many values the aliases of a document add, counted without expanding them. */
export function aliasedValues(root: unknown): number {
  const measured = new Map<object, { size: number; height: number }>()
  let added = 0
  function measure(value: unknown, depth: number): { size: number; height: number } {
    if (!isMapping(value) && !Array.isArray(value)) return { size: 1, height: 0 }
    const known = measured.get(value)
    if (known) {
      added += depth + known.height > MAX_DEPTH ? Infinity : known.size
      return known
    }
    // An alias met before its anchor's value has ended is a cycle.
    measured.set(value, { size: Infinity, height: 0 })
    const total = { size: 1, height: 0 }
    for (const child of Object.values(value)) {
      if (depth > MAX_DEPTH) added = Infinity
      if (added > MAX_ALIASED_VALUES) break
      const { size, height } = measure(child, depth + 1)
      total.size += size
      total.height = Math.max(total.height, height + 1)
    }
    measured.set(value, total)
    return total
  }
  measure(root, 0)
  return added
}

export function tooComplex(file: string, line: number): UsageError {
  return new UsageError(
    'file-too-complex',
    `${file} expands too far. The limits are ${MAX_ALIASED_VALUES} values added by YAML aliases, and ${MAX_DEPTH} levels of nesting.`,
    'Write the values out, or skip the file with `exclude-paths`.',
    { file, line },
  )
}
