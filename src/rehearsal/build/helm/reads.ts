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
  /** Every word in it. */
  words: Set<string>
}

export interface Suspect {
  path: string[]
  /** No code holds a map above it, so nothing can read it. Otherwise a render without it must confirm that. */
  isCertain: boolean
  nearest?: string[]
}

/** Users keep YAML anchors under such keys, and know that no chart reads them. */
const ANCHOR_HOLDER = /^(x-|[._])/
const CHAIN = /\.Values\b((?:\.\w+)*)/g
const WHOLESALE = /\b(?:to(?:Yaml|Json|Toml|PrettyJson|RawJson)\w*|mustTo\w+|range|keys|values)\b/
/** The context itself is printed, or its values are reached without being spelt out. */
const INDIRECT = /\b(?:index|get|dig|pluck)\b.*"Values"|\bto[A-Z]\w+ \$(?![\w.])/

function codeOf(texts: string[], paths: string[] = []): Code {
  const reads: Reads = { keys: new Map() }
  const follow = (path: string) =>
    path
      .split('.')
      .filter(Boolean)
      .reduce((node, key) => {
        if (!node.keys.has(key)) node.keys.set(key, { keys: new Map() })
        return node.keys.get(key) as Reads
      }, reads)
  const actions = texts.flatMap(actionsIn)
  for (const action of actions) {
    reads.held ||= INDIRECT.test(action)
    for (const [, chain = ''] of action.matchAll(CHAIN)) {
      const node = follow(chain)
      node.held = true
      node.freeForm ||= chain !== '' && WHOLESALE.test(action.replace(CHAIN, ''))
    }
  }
  for (const path of paths) follow(path).held = true
  return {
    reads,
    words: new Set(actions.flatMap((it) => [...(it.match(/[\w-]+/g) ?? []), ...(it.match(/\w+/g) ?? [])])),
  }
}

/** A chart's values may be read by its own templates and by any helper, since all charts share their helpers. */
const readersOf = oncePer((root: Chart) => {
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
export function suspectsIn(values: Mapping, root: Chart): Suspect[] {
  const reader = readersOf(root)
  const given = codeOf(stringsIn(values))
  const codes = [...chartsIn(root).map((it) => reader(it)), given]
  const isNamed = (key: string) => codes.some(({ words }) => words.has(key))
  const isDeclared = (key: string) => chartsIn(root).some((it) => schemaWordsOf(it).has(key))
  const start = ({ reads }: Code): Cursor => ({ reads, held: Boolean(reads.held) })
  const step = ({ reads, held }: Cursor, key: string): Cursor => {
    const next = reads?.keys.get(key)
    return { reads: next, held: held || Boolean(next?.held) }
  }

  function walk(own: Mapping, path: string[], cursors: Cursor[], chart?: Chart): Suspect[] {
    if (cursors.some(({ reads }) => reads?.freeForm)) return []
    const usual = at(defaultsOf(root), ...path)
    const defaults = isMapping(usual) ? usual : {}
    const subcharts = new Map(chart ? subchartsByKey(chart) : [])
    const held = cursors.some((it) => it.held)
    const spelt = cursors.flatMap(({ reads }) => [...(reads?.keys.keys() ?? [])])
    // A map that is held has a fixed set of keys only if the code names each one of its defaults.
    const fields = Object.keys(defaults).filter((key) => !subcharts.has(key))
    const isFixed =
      !held || (fields.length > 0 && fields.filter(isNamed).length >= fields.length * (path.length > 0 ? 1 : 0.8))
    const known = [...new Set([...spelt, ...subcharts.keys(), ...Object.keys(defaults).filter(() => held)])]
    const isOff = path.length > 0 && mergeMaps(defaults, own).enabled === false

    return Object.entries(own).flatMap(([key, value]): Suspect[] => {
      const here = [...path, key]
      const subchart = subcharts.get(key)
      const isGlobal = chart && key === 'global'
      if (isEmpty(value) || ANCHOR_HOLDER.test(key)) return []
      if (isGlobal || known.includes(key)) {
        if (isOff || !isMapping(value)) return []
        const next = [...cursors, ...(isGlobal ? codes.map(start) : [])].map((it) => step(it, key))
        return walk(value, here, subchart ? [...next, start(reader(subchart)), start(given)] : next, subchart)
      }
      if (!isFixed || (held && (isNamed(key) || isDeclared(key)))) return []
      const near = nearest(key, known) ?? known.find((it) => sharesStem(it, key))
      if ((isOff && near !== 'enabled') || at(value, 'enabled') === false) return []
      return [
        { path: here, isCertain: !held, nearest: near ? [...path, near] : elsewhere(key, defaultsOf(root), here) },
      ]
    })
  }
  return walk(values, [], [start(reader(root)), start(given)], root)
}

/** Such as `replicas` and `replicaCount`. */
function sharesStem(a: string, b: string): boolean {
  const length = Math.max(5, Math.min(a.length, b.length) - 1)
  return a.length >= length && a.slice(0, length).toLowerCase() === b.slice(0, length).toLowerCase()
}

/** The one other place where the chart has a key of this name, as when it was moved or is indented wrongly. */
function elsewhere(key: string, defaults: Mapping, not: string[]): string[] | undefined {
  const find = (map: unknown, path: string[]): string[][] =>
    isMapping(map)
      ? Object.entries(map).flatMap(([name, it]) => (name === key ? [[...path, name]] : find(it, [...path, name])))
      : []
  const places = find(defaults, []).filter((it) => it.join() !== not.join())
  return places.length === 1 ? places[0] : undefined
}
