import { bulletOf, disabledEntries, type IsKustomized } from './entries.ts'
import { type Line, splitLines } from './lines.ts'

export interface Marker {
  /** With its prefix, in lower case. */
  key: string
  line: number
  /** What follows the colon; absent if there is no colon. */
  value?: string
  /** The commented-out entry that it belongs to. */
  disabledEntry?: string
}

const QUOTE = `["'“”‘’]?`

/**
 * Finds the markers of a kustomization file. It goes by lines, not through a YAML parser, which would drop comments,
 * merge a repeated key, and see no gate at all in a file with a syntax error.
 */
export function findMarkers(text: string, markerKey: string, isKustomized: IsKustomized = () => false): Marker[] {
  const name = markerKey.replace(/[^\w-]/g, '\\$&')
  const mention = new RegExp(name, 'i')
  if (!mention.test(text)) return []
  const key = String.raw`(?<key>(?:[\w.-]+\s*/\s*)?${name})(?![\w/-]|\.\w)${QUOTE}`
  const asComment = new RegExp(String.raw`^${QUOTE}${key}\s*(?:[:：](?<value>.*))?`, 'is')
  const asAnnotation = new RegExp(
    String.raw`(?:^|[{,])\s*${QUOTE}${key}\s*:(?=(?<value>[^,}]{0,80}(?:, \d{4})?))`,
    'gi',
  )
  const asJsonPatch = new RegExp(String.raw`/annotations/(?<key>(?:[\w.-]+~1)?${name})(?![\w.-])`, 'i')

  const lines = splitLines(text)
  const entries = disabledEntries(lines, isKustomized)
  const markers: Marker[] = []
  // From the end, so that markers stacked above one entry all learn of it.
  let entryBelow: string | undefined
  for (let index = lines.length - 1; index >= 0; index--) {
    const line = lines[index] as Line
    const { code, comment } = line
    const isEntry = Boolean(code || bulletOf(line))
    const countBefore = markers.length
    const add = (found: string, value: string | undefined, disabledEntry?: string) => {
      const key = found.replace(/\s/g, '').replace('~1', '/').toLowerCase()
      markers.push({ key, line: index + 1, value: value?.trim(), disabledEntry })
    }

    for (const remark of mention.test(comment) ? remarksOf(comment, isEntry) : []) {
      const { key, value } = asComment.exec(remark)?.groups ?? {}
      // A bullet or a comment inside a comment is an example of the syntax, unless it has a date.
      const isExample = !isEntry && /^#+\s+#|^#[#\s]*[-*]/.test(comment) && !/\d/.test(value ?? '')
      if (key && !isExample) add(key, value, isEntry ? entries[index] : entryBelow)
    }
    if (mention.test(code)) {
      for (const { groups } of code.matchAll(asAnnotation)) {
        const value = scalarText(groups?.value ?? '', lines[index + 1])
        // A null in a patch removes the annotation.
        if (!/^(null|~)$/.test(value)) add(groups?.key ?? '', value)
      }
      const patched = asJsonPatch.exec(code)?.groups?.key
      const value = patched && jsonPatchValue(lines, index)
      if (patched && value !== undefined) add(patched, value)
    }
    if (isEntry || markers.length === countBefore) entryBelow = entries[index]
  }
  return markers.reverse()
}

/** After an entry, each `#` starts a remark of its own. Elsewhere only the first does, and the rest is prose. */
function remarksOf(comment: string, followsEntry: boolean): string[] {
  return (followsEntry ? comment.split(/\s(?=#)/) : [comment]).map((remark) =>
    remark.replace(/^[#\s]+(?:[-*]\s+)?/, ''),
  )
}

/** An annotation's value, without its tag or anchor. It may stand on the next line. */
function scalarText(rest: string, next: Line | undefined): string {
  const value = rest.trim().replace(/^([!&]\S*\s*)+/, '')
  return /^([|>][-+]?)?$/.test(value) && next && !/^-|:(\s|$)/.test(next.code) ? next.code : value
}

/** The `value` of the operation whose `path` is on this line. A `remove` has none. */
function jsonPatchValue(lines: Line[], index: number): string | undefined {
  const startsItem = (at: number) => lines[at]?.code.startsWith('-') ?? true
  let start = index
  while (start > index - 2 && !startsItem(start)) start--
  for (let at = start; at === start || (at <= start + 2 && !startsItem(at)); at++) {
    const value = /\bvalue"?:(.*)/.exec(lines[at]?.code ?? '')?.[1]
    if (value !== undefined) return value
  }
  return undefined
}
