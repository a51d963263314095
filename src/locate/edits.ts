/** Which lines a commit changed. */
import { type StructuredPatchHunk, structuredPatch } from 'diff'
import type { Location } from '../findings.ts'

interface FileEdit {
  /** The lines that are new or rewritten. */
  added: Set<number>
  /** The text of each line that is gone, with the line that now stands before it. */
  removed: { line: number; text: string }[]
}

/** The edit of each changed file, by the file's name. */
export type Edits = Map<string, FileEdit>

export const isChanged = (edits: Edits, { file, line }: Location): boolean => edits.get(file)?.added.has(line) ?? false

/** Comparing two texts takes time in step with the square of their difference. */
const MAX_CHANGED_LINES = 2000

/** The hunks must have a line of context, so that they count lines alike wherever they come from. */
export function editOf(hunks: StructuredPatchHunk[]): FileEdit {
  const edit: FileEdit = { added: new Set(), removed: [] }
  for (const { newStart, lines } of hunks) {
    let line = newStart - 1
    for (const text of lines) {
      if (text.startsWith('-')) edit.removed.push({ line: Math.max(line, 1), text: text.slice(1) })
      else if (text.startsWith('+')) edit.added.add(++line)
      else if (!text.startsWith('\\')) line++
    }
  }
  return edit
}

/** `before` is empty for a new file. */
export function editsBetween(files: { file: string; before: string; after: string }[]): Edits {
  const options = { context: 1, maxEditLength: MAX_CHANGED_LINES }
  const hunksOf = (before: string, after: string) => structuredPatch('', '', before, after, '', '', options)?.hunks
  return new Map(files.map(({ file, before, after }) => [file, editOf(hunksOf(before, after) ?? [])]))
}
