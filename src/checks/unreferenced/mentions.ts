/** Searches the text of the whole repository for paths: a script or a workflow refers to a file too. */
import { posix } from 'node:path'
import { append } from '../../lists.ts'
import { resolveIn } from '../../repo/kustomize.ts'
import type { Pace } from '../../repo/pace.ts'
import { isKustomizationFile, isYamlFile, listTree, type Tree } from '../../repo/tree.ts'
import { UsageError } from '../../usage-error.ts'

const WORD = /[^\s"'`=,:;()<>[\]{}|#*]+/g
const LONGEST_PATH = 1024
const FEW_NAMES = 200
/** Past this a file is data, and names no manifest. */
const MAX_MIB = 1
const DOCUMENT = /\.(mdx?|rst|adoc)$/i
const USE = /\b(?:kubectl|appl(?:y|ied)|by hand|manually)\b|(?<!\S)-f /i
const BINARY = /\.(png|jpe?g|gif|webp|ico|pdf|zip|t?gz|woff2?|ttf|mp4)$/i

export const mayBePath = (text: string): boolean => text.length <= LONGEST_PATH && !text.includes('\n')

/** `a/b/c`, `b/c`, `c`. */
export const endingsOf = (path: string) => path.split('/').map((_, index, parts) => parts.slice(index).join('/'))

interface Search {
  workspace: string
  roots: string[]
}

/** Those of the files and folders that no other file names. */
export async function unmentioned({ workspace, roots }: Search, paths: Set<string>, pace: Pace): Promise<Set<string>> {
  const left = new Set(paths)
  if (left.size === 0) return left
  const tree = await listTree(workspace, { paths: roots, excludePaths: [] }, pace)
  const names = new Set([...paths].map((path) => posix.basename(path)))
  const mayName = quickTest(names)
  const folders = new Set([...paths].map(posix.dirname))
  const byEnding = indexEndings(paths, tree)

  function follow(word: string, file: string): void {
    const refer = (path: string) => {
      if (path !== file && !file.startsWith(`${path}/`)) left.delete(path)
    }
    for (const name of tree.namesOf(file)) refer(resolveIn(posix.dirname(name), word))
    // A kustomization file has no working directory but its own, so apart from a URL that is all it can mean.
    if (isKustomizationFile(file) && !word.startsWith('//')) return
    // What comes first may be a variable, a URL or the way up from an unknown working directory.
    const tail = word.replace(/^(?:.*(?:\$[^/]*|\.\.)\/|\.?\/)/, '')
    for (const ending of endingsOf(tail)) if (ending.includes('/') || ending === tail) refer(ending)
    const candidates = byEnding.get(tail) ?? []
    candidates.forEach(refer)
    byEnding.set(
      tail,
      candidates.filter((path) => left.has(path)),
    )
  }

  for (const file of tree.files) {
    // A symlink refers to its target.
    if (tree.namesOf(file).length > 1) left.delete(file)
    if (BINARY.test(file) || left.size === 0) continue
    await pace()
    const text = readIfSmall(tree, file)
    if (!mayName(text)) continue
    for (const [match] of withoutProse(file, text, folders).matchAll(WORD)) {
      const word = mayBePath(match) ? match.replaceAll('\\', '/').replace(/^-|[./]+$/g, '') : ''
      // Outside a kustomization file, a bare word is more likely prose than the name of a folder.
      const isPath = word.includes('/') || isYamlFile(word) || isKustomizationFile(file)
      if (isPath && names.has(posix.basename(word))) follow(word, file)
    }
  }
  return left
}

/** Rules out most files without splitting them into words. With many names it would cost more than it saves. */
function quickTest(names: Set<string>): (text: string) => boolean {
  if (names.size > FEW_NAMES) return () => true
  const pattern = new RegExp([...names].map((name) => name.replace(/[^\w-]/g, '\\$&')).join('|'))
  return (text) => pattern.test(text)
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
