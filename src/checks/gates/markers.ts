export interface Marker {
  /** With its prefix, in lower case. */
  key: string
  line: number
  /** What follows the colon; absent if there is no colon. */
  value?: string
  /** The commented-out entry that it belongs to. */
  disabledEntry?: string
}

interface Line {
  code: string
  /** From its `#` on. */
  comment: string
}

const QUOTE = `["'“”‘’]?`
const DISABLED_ENTRY = /^#[#\s]*-\s+([^\s#]+)(?:\s*$|\s+(?=#))/

/**
 * Finds the markers of a kustomization file. It goes by lines, not through a YAML parser, which would drop comments,
 * merge a repeated key, and see no gate at all in a file with a syntax error.
 */
export function findMarkers(text: string, markerKey: string): Marker[] {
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
  const markers: Marker[] = []
  // From the end, so that markers stacked above one entry all learn of it.
  let entryBelow: string | undefined
  for (let index = lines.length - 1; index >= 0; index--) {
    const { code, comment } = lines[index] as Line
    const entry = code ? undefined : DISABLED_ENTRY.exec(comment)?.[1]
    const countBefore = markers.length
    const add = (found: string, value: string | undefined, disabledEntry?: string) => {
      const key = found.replace(/\s/g, '').replace('~1', '/').toLowerCase()
      markers.push({ key, line: index + 1, value: value?.trim(), disabledEntry })
    }

    for (const remark of mention.test(comment) ? remarksOf(comment, Boolean(code || entry)) : []) {
      const { key, value } = asComment.exec(remark)?.groups ?? {}
      // A comment inside a comment is an example of the syntax, unless it has a date.
      const isExample = !code && /^#+\s+#/.test(comment) && !/\d/.test(value ?? '')
      if (key && !isExample) add(key, value, code ? undefined : (entry ?? entryBelow))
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
    if (entry || code || markers.length === countBefore) entryBelow = entry
  }
  return markers.reverse()
}

/** After an entry, each `#` starts a remark of its own. Elsewhere only the first does, and the rest is prose. */
function remarksOf(comment: string, followsEntry: boolean): string[] {
  return (followsEntry ? comment.split(/\s(?=#)/) : [comment]).map((remark) => remark.replace(/^[#\s]+/, ''))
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

/** Parts each line into code and comment. Block scalars are data and come out empty, but for inline patches. */
function splitLines(text: string): Line[] {
  let dataIndent = Infinity
  let section = ''
  return text.split('\n').map((raw) => {
    const indent = raw.search(/\S/)
    if (indent < 0 || indent > dataIndent) return { code: '', comment: '' }
    const start = commentStart(raw)
    const code = raw.slice(0, start).trim()
    if (indent === 0 && /^\w/.test(code)) section = code
    const opensData = /(^|\s)[|>][-+\d]{0,2}$/.test(code) && !/^patches|^(common)?(annotations|metadata)/i.test(section)
    dataIndent = opensData ? indent : Infinity
    return { code, comment: raw.slice(start) }
  })
}

function commentStart(line: string): number {
  let quote = ''
  for (let index = 0; index < line.length; index++) {
    const character = line[index] as string
    const before = line[index - 1] ?? ' '
    if (quote === '"' && character === '\\') index++
    else if (quote) quote = character === quote ? '' : quote
    else if (character === '#' && /[\s"']/.test(before)) return index
    else if (`"'`.includes(character) && /[\s[{,]/.test(before) && line.includes(character, index + 1)) {
      quote = character
    }
  }
  return line.length
}
