/**
 * A `targetPath` of `valuesFrom` goes through Helm's `--set` parser, in the middle of Flux's own merging, where the
 * helm program can't be asked. An integer becomes a bigint, since templates tell it from the floats of a values file.
 */
import { isMapping, type Mapping, type Path } from '../../../repo/values.ts'

const MAX_INDEX = 65_536
const KEY = /((?:\\.|[^\\=[,.])*)((?:\[\d+\])*)([.=]?)/sy
const VALUE = /\{((?:\\.|[^\\}])*)\},?|(?!\{)((?:\\.|[^\\,])*)(?:,|\\?$)/sy

const unescaped = (text: string) => text.replace(/\\(.)/gs, '$1')

function typed(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase())
  return /^(0|[-+]\d+|[1-9]\d*)$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text) ? BigInt(text) : text
}

/** The assignments of `a.b=1,c[0]={x,y}`, or nothing if it is malformed. */
function parseSet(line: string, read: (text: string) => unknown): [Path, unknown][] | undefined {
  const assignments: [Path, unknown][] = []
  let path: Path = []
  for (KEY.lastIndex = 0; KEY.lastIndex < line.length; ) {
    const [, key = '', indexes = '', end] = KEY.exec(line) ?? []
    path.push(unescaped(key), ...(indexes.match(/\d+/g) ?? []).map(Number))
    if (end === '.') continue
    VALUE.lastIndex = KEY.lastIndex
    const [whole, list, scalar = ''] = (end && VALUE.exec(line)) || []
    if (whole === undefined) return undefined
    const items = list === undefined ? undefined : [...`${list},`.matchAll(/((?:\\.|[^\\,])*),/gs)]
    assignments.push([path, items?.map(([, item = '']) => read(unescaped(item))) ?? read(unescaped(scalar))])
    path = []
    KEY.lastIndex = VALUE.lastIndex
  }
  return path.length > 0 ? undefined : assignments
}

/**
 * Sets a value and gives its holder, or undefined if the path leads through a value of another type. As in Go, maps and
 * lists change in place, but a list that must grow is a new one.
 */
function assign(parent: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value
  const isIndex = typeof step === 'number'
  const held = parent ?? (isIndex ? [] : {})
  if (isIndex ? !Array.isArray(held) || step > MAX_INDEX : !isMapping(held)) return undefined
  const mustGrow = isIndex && Array.isArray(held) && held.length <= step
  const holder = (mustGrow ? Array.from({ length: step + 1 }, (_, index) => held[index] ?? null) : held) as Mapping
  const child = assign(Object.hasOwn(holder, step) ? holder[step] : undefined, rest, value)
  if (child === undefined) return undefined
  // A plain assignment to `__proto__` would change the prototype.
  return Object.defineProperty(holder, step, { value: child, enumerable: true, writable: true, configurable: true })
}

/** Gives the paths that it set, or nothing where Helm's parser would fail. */
export function setTargetPath(values: Mapping, targetPath: string, text: string, literal = false): Path[] | undefined {
  const isQuoted = !literal && /^(['"])(.*\1)?$/s.test(text)
  let value = text
  if (literal) value = text.replace(/[\\,[\]{}]/g, '\\$&')
  else if (isQuoted) value = text.replace(/^['"]+|(?<!['"])['"]+$/g, '')
  const assignments = parseSet(`${targetPath}=${value}`, literal || isQuoted ? String : typed)
  return assignments?.every(([path, it]) => assign(values, path, it)) ? assignments.map(([path]) => path) : undefined
}
