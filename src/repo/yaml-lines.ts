import { type LoadOptions, load } from 'js-yaml'
import { isMapping, type Path } from './values.ts'

interface Span {
  line: number
  value?: unknown
  isKey?: boolean
  children: Span[]
}

const EMPTY_ITEM = /^\s*-\s*(#.*)?$/

/** Turns a key into text as the parser does. `String(key)` would throw on the mapping in `{{ toString }}: x`. */
const keyOf = (value: unknown): string =>
  isMapping(value) ? String({}) : Array.isArray(value) ? value.map(keyOf).join() : String(value)

/**
 * Gives the line, from 0, of a path in a document. It parses again, noting where each key and item starts: few
 * documents need that, and it triples the cost.
 */
export function indexLines(source: string, options: LoadOptions): (path: Path) => number {
  const { root, spans } = parseSpans(source, options)
  const known = new Map<unknown, Map<string, number>>()
  const lines = source.split('\n')

  /** The parser reports no span for a `-` with nothing after it. */
  function itemLines(items: unknown[], children: Span[], start: number): [string, number][] {
    let next = 0
    let line = start - 1
    return items.map((item, index) => {
      const child = children[next]
      if (child && (item !== null || child.value === null)) {
        line = child.line
        next++
      } else {
        do line++
        while (line < lines.length - 1 && !EMPTY_ITEM.test(lines[line] ?? ''))
      }
      return [String(index), line]
    })
  }

  function linesIn(node: unknown, start: number): Map<string, number> {
    const children = spans.get(node) ?? []
    const keyLines = () => children.filter(({ isKey }) => isKey).map(({ value, line }) => [keyOf(value), line] as const)
    const found = known.get(node) ?? new Map(Array.isArray(node) ? itemLines(node, children, start) : keyLines())
    known.set(node, found)
    return found
  }

  return (path) => {
    let node = root
    let line = 0
    for (const step of path) {
      const next = linesIn(node, line).get(String(step))
      if (next === undefined) break
      line = next
      node = (node as Record<string | number, unknown>)[step]
    }
    return node === root ? (spans.get(root)?.[0]?.line ?? 0) : line
  }
}

/** The spans directly inside each mapping and list. */
function parseSpans(source: string, options: LoadOptions): { root: unknown; spans: Map<unknown, Span[]> } {
  const spans = new Map<unknown, Span[]>()
  const open: Span[] = [{ line: 0, children: [] }]
  const colon = /[ \t]*:/y
  const root = load(source, {
    ...options,
    listener(event, { line, position, input, result }) {
      if (event === 'open') {
        open.push({ line, children: [] })
        return
      }
      const span = open.pop() as Span
      colon.lastIndex = position
      open.at(-1)?.children.push({ line: span.line, value: result, isKey: colon.test(input), children: [] })
      if (typeof result === 'object' && result !== null && !spans.has(result)) spans.set(result, span.children)
    },
  })
  return { root, spans }
}
