/** Tells a commented-out entry from a note such as `# - OPS-123`. When in doubt it is a note, and the gate is on. */
import { posix } from 'node:path'
import type { Line } from './lines.ts'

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

/** For each line, the entry that it comments out, if that is beyond doubt. */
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
