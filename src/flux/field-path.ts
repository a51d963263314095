/** The fields that the API server names in a refusal. */
import { at, isMapping, listOf, type Path, valueAt } from '../repo/values.ts'

const STEP = /\.([^.[]+)|\[((?:[^\]"]|"(?:[^"\\]|\\.)*")*)\]/

/** The field that a refusal is about, if it names one. */
export const fieldIn = (message: string): string | undefined =>
  /(?:: \[?|^ {2})\.?([a-z]\w*(?:\.[\w/-]+|\[[^\]]{0,200}\])*): (?:Invalid|Required|Unsupported|Duplicate|Forbidden|Too |Not found|field not|expected)/m
    .exec(message)?.[1]
    ?.replace(/^/, '.')

/** The keys and indexes of a path as the API server writes it, such as `.spec.containers[name="web"].image`. */
export function pathIn(object: unknown, text: string): Path {
  const path: Path = []
  let value = object
  let rest = text
  for (let match = STEP.exec(rest); match; match = STEP.exec(rest)) {
    const [whole, key, selector = ''] = match
    // A key may have dots of its own.
    const long = Object.keys(isMapping(value) ? value : {}).find(
      (name) => name.includes('.') && rest.startsWith(`.${name}`),
    )
    const pairs = [...selector.matchAll(/(\w+)=("(?:[^"\\]|\\.)*"|[^,]*)/g)].map(
      ([, name = '', it = '']) => [name, it.replace(/^"|"$/g, '')] as const,
    )
    const isSelected = (item: unknown) => pairs.every(([name, it]) => String(at(item, name) ?? it) === it)
    const index =
      pairs.length > 0 ? listOf(value).findIndex(isSelected) : Array.isArray(value) ? Number(selector) : selector
    const step = long ?? key ?? index
    path.push(step)
    value = valueAt(value, [step])
    rest = rest.slice(long ? long.length + 1 : match.index + whole.length)
  }
  return path
}
