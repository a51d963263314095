/** Reads a kustomization file line by line, as code, comments and entries that are commented out. */
import { posix } from 'node:path'

export interface Line {
  indent: number
  code: string
  /** The comment, with its `#`. */
  comment: string
}

/** Splits each line into code and comment. A block scalar is data and comes out empty, unless it is a patch. */
export function splitLines(text: string): Line[] {
  let dataIndent = Infinity
  let section = ''
  return text.split('\n').map((raw) => {
    const indent = raw.search(/\S/)
    if (indent < 0 || indent > dataIndent) return { indent, code: '', comment: '' }
    const start = commentStart(raw)
    const code = raw.slice(0, start).trim()
    if (indent === 0 && /^\w/.test(code)) section = code
    const opensData = /(^|\s)[|>][-+\d]{0,2}$/.test(code) && !/^patches|^(common)?(annotations|metadata)/i.test(section)
    dataIndent = opensData ? indent : Infinity
    return { indent, code, comment: raw.slice(start) }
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

/** Whether an entry names a folder that has a kustomization file. */
export type IsKustomized = (entry: string) => boolean

const BULLET = /^#[#\s]*-\s+["']?([^\s#"']*[^\s#"':])["']?(?:\s*$|\s+(?=#))/
const LINK = /^\w+:\/\/|^www\./
const PLAIN_PATH = /^\.\.?\/|\/$|\.ya?ml$/
const REMOTE_BASE = /[?&]ref=|\.git\b/

/** The one word of a comment that is written like an item of a list. */
export const bulletOf = ({ code, comment }: Line): string | undefined => (code ? undefined : BULLET.exec(comment)?.[1])

const isItem = (line: Line | undefined) => line?.code.startsWith('-') ?? false
const pathOf = (entry: string) => posix.join(entry.replace(/^-\s+|["']/g, ''), '.').replace(/\/$/, '')

/** For each line, the entry that it comments out. What may be a note, such as `# - OPS-123`, leaves the gate on. */
export function disabledEntries(lines: Line[], isKustomized: IsKustomized): (string | undefined)[] {
  if (!lines.some(bulletOf)) return []
  const codeLines = lines.filter(({ code }) => code)
  const live = new Set(codeLines.filter(isItem).map(({ code }) => pathOf(code)))
  let passed = 0
  return lines.map((line) => {
    if (line.code) passed++
    const word = bulletOf(line)
    if (word === undefined || live.has(pathOf(word))) return undefined
    const mayBePath = !LINK.test(word)
    if (REMOTE_BASE.test(word) || (mayBePath && (PLAIN_PATH.test(word) || isKustomized(word)))) return word
    // Any other word may be a note on the code below it, or a ticket under the entry above.
    const [above, below] = [codeLines[passed - 1], codeLines[passed]]
    const endsList = !below || (below.indent < line.indent && !isItem(below))
    const isAlone = above?.code.endsWith(':') ?? true
    return endsList && (isAlone || (mayBePath && word.includes('/'))) ? word : undefined
  })
}
