/** The values that helm-controller composes from `valuesFrom` and `spec.values`. */
import { idOf, type ObjectRef } from '../../../findings.ts'
import { type FluxObject, refOf } from '../../../flux/objects.ts'
import { at, isMapping, listOf, type Mapping, mergeMaps, type Path, textOf, valueAt } from '../../../repo/values.ts'
import type { View } from '../../view.ts'
import { hasStandIn, standInFor } from '../stand-ins.ts'
import { type Field, skipped, wrongValues } from './result.ts'
import { setTargetPath } from './target-path.ts'
import { leavesOf, mapScalars, startsWith } from './trees.ts'
import { parseValues } from './yaml.ts'

interface ValuesReference {
  kind: string
  name: string
  valuesKey?: string
  targetPath?: string
  literal?: boolean
  optional?: boolean
}

export interface Values {
  /** All the values. One that we can't read is a stand-in. */
  merged: Mapping
  /** `spec.values`, which no file of `valuesFrom` overrides. */
  inline: Mapping
  /** What each readable entry of `valuesFrom` sets. */
  entries: { object: ObjectRef; field: Path; paths: Path[]; isFile: boolean }[]
  /** The ids of the entries that we can't read, and that may set any value. */
  unreadable: string[]
}

/** The flux program masks the data of a Secret that SOPS has encrypted. */
const ENCRYPTED = /ENC\[|\*\*SOPS\*\*/

const UNREADABLE = Symbol('unreadable')

const isCiphertext = (value: unknown) => typeof value === 'string' && ENCRYPTED.test(value)

/** The text under a key of a ConfigMap, or of a Secret that a build declares. */
function textIn(object: Mapping, key: string): string | typeof UNREADABLE | undefined {
  const [plain, stored] = [textOf(at(object, 'stringData', key)), textOf(at(object, 'data', key))]
  const text = plain ?? stored
  const isEncoded = object.kind === 'Secret' && plain === undefined
  if (text === undefined) return undefined
  if (isEncoded && hasStandIn(text)) return UNREADABLE
  const decoded = isEncoded ? Buffer.from(text, 'base64').toString() : text
  return [text, decoded].some((it) => ENCRYPTED.test(it)) ? UNREADABLE : decoded
}

export async function valuesOf(release: FluxObject, view: View): Promise<Values> {
  const spec = at(release.spec, 'values')
  const inline = mapScalars(isMapping(spec) ? spec : {}, (it) => (isCiphertext(it) ? standInFor('SOPS') : it))
  const values: Values = { merged: {}, inline, entries: [], unreadable: [] }
  if (typeof spec === 'string' && hasStandIn(spec)) values.unreadable.push('a variable')

  for (const [index, reference] of listOf(at(release.spec, 'valuesFrom')).entries()) {
    const place = { object: refOf(release), field: ['spec', 'valuesFrom', index] }
    if (isMapping(reference)) await addReference(values, reference as unknown as ValuesReference, place, view)
  }
  return { ...values, merged: mergeMaps(values.merged, inline) }
}

/** Merges one entry of `valuesFrom` into `values`. `place` is that entry in the release. */
async function addReference(values: Values, reference: ValuesReference, place: Field, view: View): Promise<void> {
  const { kind, name, valuesKey, targetPath, literal, optional } = reference
  const key = valuesKey || 'values.yaml'
  const object = { group: '', kind, namespace: place.object.namespace, name }
  const data = { object, field: ['data', key] }
  const found = hasStandIn(`${name} ${key}`) ? 'unreadable' : await view.get(object)
  const text = found === 'unreadable' ? UNREADABLE : found && textIn(found, key)
  if (text === undefined && optional) return
  if (!found) throw skipped(`its values come from ${idOf(object)}, which would not exist`)
  if (text === undefined)
    throw wrongValues(`${idOf(object)} has no key ${key}.`, { ...place, field: [...place.field, 'valuesKey'] }, data)

  if (targetPath) {
    // Flux merges `spec.values` in first. A target inside a map that nothing has merged yet changes that map, and wins.
    values.merged = mergeMaps(values.merged, values.inline)
    const paths = setTargetPath(
      values.merged,
      String(targetPath),
      text === UNREADABLE ? standInFor(key) : text,
      literal,
    )
    if (!paths) {
      const message = `The key ${key} of ${idOf(object)} can't be set at ${targetPath}. Helm reads it as it does --set, so a comma ends the value unless \`literal\` is set.`
      throw wrongValues(message, data, place)
    }
    if (text !== UNREADABLE) values.entries.push({ ...data, paths, isFile: false })
    return
  }

  const file = text === UNREADABLE ? text : parseValues(text)
  if (typeof file === 'object') {
    // YAML aliases share their maps, and a later `targetPath` must change only one of them.
    const copy = mapScalars(file, (it) => it)
    values.merged = mergeMaps(values.merged, copy)
    values.entries.push({ ...data, paths: leavesOf(file).map(([path]) => path), isFile: true })
  } else if (text === UNREADABLE || hasStandIn(text)) {
    values.unreadable.push(idOf(object))
  } else {
    // The parser's reason may quote the text, so a Secret's is left out.
    const reason = kind === 'Secret' ? '' : ` (${String(file)})`
    throw wrongValues(`The key ${key} of ${idOf(object)} is not a YAML map of values${reason}.`, data, place)
  }
}

/** Where a value is set. One that nothing sets is looked for in `spec.values`. */
export function placeOfValue(release: FluxObject, { entries }: Values, path: Path): Field {
  const isInline = valueAt(at(release.spec, 'values'), path) !== undefined
  const entry = entries.findLast(({ paths }) => !isInline && paths.some((it) => startsWith(it, path)))
  if (!entry) return { object: refOf(release), field: ['spec', 'values', ...path] }
  return { object: entry.object, field: [...entry.field, ...(entry.isFile ? path : [])] }
}

/** The values that come from Secrets which we could read. They must not be shown. */
export const secretPathsOf = ({ entries }: Values): Path[] =>
  entries.flatMap(({ object, paths }) => (object.kind === 'Secret' ? paths.filter((path) => path.length > 0) : []))
