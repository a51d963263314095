/** The files of one commit, held in memory. This is what source/ hands to the later stages. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readResolved } from '../../repo/text.ts'

export interface SourceFile {
  /** The path from the workspace, for messages and annotations. */
  name: string
  /** Where its bytes are: in the checkout, or in our temporary folder. */
  disk: string
  /** Set if it stands for a folder, which an artifact has even with no file in it. */
  folder?: 'plain' | 'submodule' | 'unread-submodule'
}

/** Files by their paths from `source-root`. A file that the change leaves alone is the same value in both revisions. */
export type Files = Map<string, SourceFile>

/** The entry reads as a file that holds a submodule's commit, so that moving the submodule is a change like any other. */
export function folderEntry(name: string, scratch: string, folder: SourceFile['folder'], commit = ''): SourceFile {
  const disk = join(scratch, `folder-${commit}`)
  writeFileSync(disk, commit)
  return { name, disk, folder }
}

export const readFile = ({ disk, name }: SourceFile): string => readResolved(disk, name)

export const isWithin = (folder: string, path: string): boolean =>
  folder === '.' || path === folder || path.startsWith(`${folder}/`)

/** The paths that were added, edited or removed. */
export const pathsThatDiffer = (a: Files, b: Files): string[] =>
  [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path))
