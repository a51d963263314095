/**
 * Finds values that no template reads, from the paths that the templates spell out. Rendering can't tell, since the
 * values of a feature that is switched off change nothing either.
 */
import { nearest } from '../../../nearest.ts'
import { oncePer } from '../../../once.ts'
import { at, isMapping, type Mapping, mergeMaps, stringsIn } from '../../../repo/values.ts'
import { type Chart, chartsIn, defaultsOf, subchartsByKey, textIn } from './chart.ts'
import { actionsIn, templatesOf } from './templates.ts'

/** The keys that code spells out below one key of the values. */
interface Reads {
  keys: Map<string, Reads>
  /** The code holds the map itself, as `with` does, and may read keys from it that can't be followed. */
  held?: boolean
  /** The code prints or walks the whole map. */
  freeForm?: boolean
}

interface Code {
  reads: Reads
  /** Every word in the code. */
  words: Set<string>
}

interface UnreadKey {
  path: string[]
  /** No code holds a map above the key, so nothing can read it. Otherwise a render without it must confirm that. */
  isCertain: boolean
  nearest?: string[]
}

/** Users keep YAML anchors under such keys, and know that no chart reads them. */
const ANCHOR_HOLDER = /^(x-|[._])/
const VALUES_PATH = /\.Values\b((?:\.\w+)*)/g
const TAKES_WHOLE_MAP = /\b(?:to(?:Yaml|Json|Toml|PrettyJson|RawJson)\w*|mustTo\w+|range|keys|values)\b/
/** The context itself is printed, or its values are reached without being spelt out. */
const INDIRECT = /\b(?:index|get|dig|pluck)\b.*"Values"|\bto[A-Z]\w+ \$(?![\w.])/

/** `otherPaths` are dotted paths of values that something other than these texts reads. */
function codeOf(texts: string[], otherPaths: string[] = []): Code {
  const reads: Reads = { keys: new Map() }
  function nodeAt(path: string): Reads {
    let node = reads
    for (const key of path.split('.').filter(Boolean)) {
      const child = node.keys.get(key) ?? { keys: new Map() }
      node.keys.set(key, child)
      node = child
    }
    return node
  }
  const actions = texts.flatMap(actionsIn)
  for (const action of actions) {
    reads.held ||= INDIRECT.test(action)
    for (const [, path = ''] of action.matchAll(VALUES_PATH)) {
      const node = nodeAt(path)
      node.held = true
      node.freeForm ||= path !== '' && TAKES_WHOLE_MAP.test(action.replace(VALUES_PATH, ''))
    }
  }
  for (const path of otherPaths) nodeAt(path).held = true
  return {
    reads,
    words: new Set(actions.flatMap((it) => [...(it.match(/[\w-]+/g) ?? []), ...(it.match(/\w+/g) ?? [])])),
  }
}

/** The code that may read a chart's values: its own, and every library's, since all charts share their helpers. */
const codeReaderOf = oncePer((root: Chart) => {
  const isLibrary = ({ metadata }: Chart) => metadata.type === 'library'
  const shared = chartsIn(root)
    .filter(isLibrary)
    .flatMap((it) => [...templatesOf(it).values()])
  return oncePer((chart: Chart) => {
    // Conditions, tags and imports are read by Helm itself.
    const named = `${textIn(chart, 'Chart.yaml')}\n${textIn(chart, 'requirements.yaml')}`.matchAll(
      /\b(?:condition|parent):\s*(.*)/g,
    )
    const paths = [...named].flatMap(([, list = '']) => list.match(/[\w.-]+/g) ?? [])
    return codeOf([...templatesOf(chart).values(), ...shared], [...paths, 'tags', 'exports'])
  })
})

const schemaWordsOf = oncePer(
  (chart: Chart) => new Set(textIn(chart, 'values.schema.json').match(/(?<=")[\w.-]+(?="\s*:)/g)),
)

/** One body of code, at the key that the walk has reached. */
interface Cursor {
  reads?: Reads
  /** Some map at or above this key is held. */
  held: boolean
}

const isEmpty = (value: unknown): boolean =>
  value === null || value === '' || (typeof value === 'object' && Object.values(value as object).every(isEmpty))

/** The topmost keys of the values that nothing seems to read. */
export function unreadKeysIn(values: Mapping, root: Chart): UnreadKey[] {
  const codeOfChart = codeReaderOf(root)
  const codeInValues = codeOf(stringsIn(values))
  const codes = [...chartsIn(root).map((it) => codeOfChart(it)), codeInValues]
  const isNamed = (key: string) => codes.some(({ words }) => words.has(key))
  const isDeclared = (key: string) => chartsIn(root).some((it) => schemaWordsOf(it).has(key))
  const start = ({ reads }: Code): Cursor => ({ reads, held: Boolean(reads.held) })
  const cursorsAtTopOf = (chart: Chart) => [codeOfChart(chart), codeInValues].map(start)
  const step = ({ reads, held }: Cursor, key: string): Cursor => {
    const next = reads?.keys.get(key)
    return { reads: next, held: held || Boolean(next?.held) }
  }

  /** `chart` is set where `own` is the top of a chart's or a subchart's values. */
  function walk(own: Mapping, path: string[], cursors: Cursor[], chart?: Chart): UnreadKey[] {
    if (cursors.some(({ reads }) => reads?.freeForm)) return []
    const usual = at(defaultsOf(root), ...path)
    const defaults = isMapping(usual) ? usual : {}
    const subcharts = new Map(chart ? subchartsByKey(chart) : [])
    const held = cursors.some((it) => it.held)
    const spelt = cursors.flatMap(({ reads }) => [...(reads?.keys.keys() ?? [])])
    // A map that is held has a fixed set of keys only if the code names all its defaults, or most of those at the top.
    const fields = Object.keys(defaults).filter((key) => !subcharts.has(key))
    const isFixed =
      !held || (fields.length > 0 && fields.filter(isNamed).length >= fields.length * (path.length > 0 ? 1 : 0.8))
    const known = [...new Set([...spelt, ...subcharts.keys(), ...Object.keys(defaults).filter(() => held)])]
    const isOff = path.length > 0 && mergeMaps(defaults, own).enabled === false

    return Object.entries(own).flatMap(([key, value]): UnreadKey[] => {
      const here = [...path, key]
      const subchart = subcharts.get(key)
      const isGlobal = chart && key === 'global'
      if (isEmpty(value) || ANCHOR_HOLDER.test(key)) return []
      if (isGlobal || known.includes(key)) {
        if (isOff || !isMapping(value)) return []
        const next = [...cursors, ...(isGlobal ? codes.map(start) : [])].map((it) => step(it, key))
        return walk(value, here, subchart ? [...next, ...cursorsAtTopOf(subchart)] : next, subchart)
      }
      if (!isFixed || (held && (isNamed(key) || isDeclared(key)))) return []
      const near = nearest(key, known) ?? known.find((it) => sharesStem(it, key))
      if ((isOff && near !== 'enabled') || at(value, 'enabled') === false) return []
      return [
        { path: here, isCertain: !held, nearest: near ? [...path, near] : otherPathOf(key, defaultsOf(root), here) },
      ]
    })
  }
  return walk(values, [], cursorsAtTopOf(root), root)
}

/** Whether two keys start alike, as `replicas` and `replicaCount` do. */
function sharesStem(a: string, b: string): boolean {
  const length = Math.max(5, Math.min(a.length, b.length) - 1)
  return a.length >= length && a.slice(0, length).toLowerCase() === b.slice(0, length).toLowerCase()
}

/** The one other place where the chart has a key of this name, as when it was moved or is indented wrongly. */
function otherPathOf(key: string, defaults: Mapping, not: string[]): string[] | undefined {
  const find = (map: unknown, path: string[]): string[][] =>
    isMapping(map)
      ? Object.entries(map).flatMap(([name, it]) => (name === key ? [[...path, name]] : find(it, [...path, name])))
      : []
  const places = find(defaults, []).filter((it) => it.join() !== not.join())
  return places.length === 1 ? places[0] : undefined
}
