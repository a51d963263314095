/** Walks and compares trees of values. */
import { isMapping, type Path } from '../../../repo/values.ts'

const entriesOf = (value: unknown): [string | number, unknown][] =>
  Array.isArray(value) ? [...value.entries()] : isMapping(value) ? Object.entries(value) : []

/** Every scalar, empty list and empty map, with its path. */
export function leavesOf(value: unknown, path: Path = []): [Path, unknown][] {
  const entries = entriesOf(value)
  return entries.length === 0 ? [[path, value]] : entries.flatMap(([key, it]) => leavesOf(it, [...path, key]))
}

/** A copy with each scalar replaced. */
export function mapScalars<Tree>(tree: Tree, replace: (value: unknown, path: Path) => unknown, path: Path = []): Tree {
  const entries = entriesOf(tree).map(([key, it]) => [key, mapScalars(it, replace, [...path, key])])
  if (Array.isArray(tree)) return entries.map(([, it]) => it) as Tree
  return isMapping(tree) ? Object.fromEntries(entries) : (replace(tree, path) as Tree)
}

/** Where two trees disagree. Inside a string of several lines, the last step is a line's index. */
export function differingPaths(a: unknown, b: unknown, path: Path = []): Path[] {
  if (a === b) return []
  const [left, right] = [a, b].map((it) => (typeof it === 'string' && it.includes('\n') ? it.split('\n') : it))
  if (Array.isArray(left) ? !Array.isArray(right) : !(isMapping(left) && isMapping(right))) return [path]
  const [ours, theirs] = [new Map(entriesOf(left)), new Map(entriesOf(right))]
  const keys = [...new Set([...ours.keys(), ...theirs.keys()])]
  return keys.flatMap((key) => differingPaths(ours.get(key), theirs.get(key), [...path, key]))
}

export const startsWith = (path: Path, prefix: Path): boolean =>
  prefix.length <= path.length && prefix.every((step, index) => String(step) === String(path[index]))
