import { runInNewContext } from 'node:vm'

/**
 * The texts that match a pattern from a manifest, or undefined if we can't tell. Go matches in linear time and
 * JavaScript may not, so it gets a time limit.
 */
export function matching(texts: string[], pattern: string): string[] | undefined {
  try {
    return [...runInNewContext('texts.filter((it) => RegExp(pattern).test(it))', { texts, pattern }, { timeout: 1000 })]
  } catch {
    return undefined
  }
}
