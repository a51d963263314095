/** Searches the text of the whole workspace for paths: a script or a workflow refers to a file too. */
import { posix } from 'node:path'
import { lineage, resolveIn } from '../../repo/kustomize.ts'
import { append } from '../../repo/lists.ts'
import type { Pace } from '../../repo/pace.ts'
import { isKustomizationFile, isYamlFile, listTree, type Tree } from '../../repo/tree.ts'
import { UsageError } from '../../usage-error.ts'

const WORD = /[^\s"'`=,:;()<>[\]{}|#*]+/g
const LONGEST_PATH = 1024
/** Past this a file is data, and names no manifest. */
const MAX_MIB = 1
const DOCUMENT = /\.(mdx?|rst|adoc)$/i
const USE = /\b(?:kubectl|appl(?:y|ied)|by hand|manually)\b|(?<!\S)-f /i
const BINARY = /\.(png|jpe?g|gif|webp|ico|pdf|zip|t?gz|woff2?|ttf|mp4)$/i

/** `a/b/c`, `b/c`, `c`. */
const endingsOf = (path: string) => path.split('/').map((_, index, parts) => parts.slice(index).join('/'))

/** Those of the files and folders that no other file names. */
export async function unmentioned(workspace: string, paths: Set<string>, pace: Pace): Promise<Set<string>> {
  const left = new Set(paths)
  if (left.size === 0) return left
  const tree = await listTree(workspace, { paths: ['.'], excludePaths: [] }, pace)
  const names = new Set([...paths].map((path) => posix.basename(path)))
  const folders = new Set([...paths].map(posix.dirname))
  const byEnding = indexEndings(paths, tree)

  for (const file of tree.files) {
    // A symlink refers to its target.
    if (tree.namesOf(file).length > 1) left.delete(file)
    if (BINARY.test(file) || left.size === 0) continue
    await pace()
    const ownPaths = new Set(lineage(file))
    const refer = (path: string) => {
      if (!ownPaths.has(path)) left.delete(path)
    }
    for (const [match] of withoutProse(file, readIfSmall(tree, file), folders).matchAll(WORD)) {
      if (match.length > LONGEST_PATH) continue
      const word = match.replaceAll('\\', '/').replace(/^-|[./]+$/g, '')
      if (!names.has(word.slice(word.lastIndexOf('/') + 1))) continue
      // Elsewhere a bare word is more likely prose than the name of a folder.
      if (!word.includes('/') && !isYamlFile(word) && !isKustomizationFile(file)) continue
      for (const name of tree.namesOf(file)) refer(resolveIn(posix.dirname(name), word))
      // What comes before may be a variable, a URL or the way up to an unknown working directory.
      const tail = word.replace(/^(?:.*(?:\$[^/]*|\.\.)\/|\.?\/)/, '')
      if (isKustomizationFile(file) && !word.startsWith('//')) continue
      for (const ending of endingsOf(tail)) if (ending.includes('/') || ending === tail) refer(ending)
      const ending = byEnding.get(tail) ?? []
      ending.forEach(refer)
      byEnding.set(
        tail,
        ending.filter((path) => left.has(path)),
      )
    }
  }
  return left
}

/**
 * Documentation and comments list and discuss files whether or not those are applied. Their lines count only when they
 * speak of applying, or stand in a kustomization file or in a document beside the manifest.
 */
function withoutProse(file: string, text: string, folders: Set<string>): string {
  const keepUses = (line: string) => (USE.test(line) ? line : '')
  if (DOCUMENT.test(file)) return folders.has(posix.dirname(file)) ? text : text.replace(/.+/g, keepUses)
  return isYamlFile(file) && !isKustomizationFile(file) ? text.replace(/(?<!\S)#.*/g, keepUses) : text
}

/** A bare file name stands for a path only if no other file has it. */
function indexEndings(paths: Set<string>, tree: Tree): Map<string, string[]> {
  const namesakes = new Map<string, string[]>()
  for (const file of tree.files) append(namesakes, posix.basename(file), file)
  const byEnding = new Map<string, string[]>()
  for (const path of paths) {
    for (const ending of endingsOf(path)) {
      if (ending.includes('/') || namesakes.get(ending)?.length === 1) append(byEnding, ending, path)
    }
  }
  return byEnding
}

function readIfSmall(tree: Tree, file: string): string {
  try {
    return tree.read(file, isYamlFile(file) ? undefined : MAX_MIB)
  } catch (error) {
    if (error instanceof UsageError) return ''
    throw error
  }
}
