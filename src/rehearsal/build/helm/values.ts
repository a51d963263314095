/** The values that helm-controller composes from `valuesFrom` and `spec.values`. */
import { idOf, type ObjectRef } from '../../../findings.ts'
import { type FluxObject, refOf } from '../../../flux/objects.ts'
import { at, isMapping, listOf, type Mapping, mergeMaps, type Path, textOf, valueAt } from '../../../repo/values.ts'
import type { View } from '../../view.ts'
import { hasStandIn, standInFor } from '../stand-ins.ts'
import { type Field, failed, skipped } from './result.ts'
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
  /** A value that we may not read is a stand-in. */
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

const isCiphertext = (value: unknown) => typeof value === 'string' && ENCRYPTED.test(value)

/** The text under a key of a ConfigMap, or of a Secret that a build declares. */
function textIn(object: Mapping, key: string): string | { unreadable: true } | undefined {
  const [plain, stored] = [textOf(at(object, 'stringData', key)), textOf(at(object, 'data', key))]
  const text = plain ?? stored
  const isEncoded = object.kind === 'Secret' && plain === undefined
  if (text === undefined) return undefined
  if (isEncoded && hasStandIn(text)) return { unreadable: true }
  const decoded = isEncoded ? Buffer.from(text, 'base64').toString() : text
  return [text, decoded].some((it) => ENCRYPTED.test(it)) ? { unreadable: true } : decoded
}

export async function valuesOf(release: FluxObject, view: View): Promise<Values> {
  const spec = at(release.spec, 'values')
  const inline = mapScalars(isMapping(spec) ? spec : {}, (it) => (isCiphertext(it) ? standInFor('SOPS') : it))
  const values: Values = { merged: {}, inline, entries: [], unreadable: [] }
  if (typeof spec === 'string' && hasStandIn(spec)) values.unreadable.push('a variable')

  for (const [index, reference] of listOf(at(release.spec, 'valuesFrom')).entries()) {
    if (!isMapping(reference)) continue
    const { kind, name, valuesKey, targetPath, literal, optional } = reference as unknown as ValuesReference
    const key = valuesKey || 'values.yaml'
    const object = { group: '', kind, namespace: release.metadata.namespace, name }
    const entry = { object: refOf(release), field: ['spec', 'valuesFrom', index] }
    const field = ['data', key]
    const found = hasStandIn(`${name} ${key}`) ? 'unreadable' : await view.get(object)
    const text = found === 'unreadable' ? { unreadable: true } : found && textIn(found, key)
    if (text === undefined && optional) continue
    if (!found) throw skipped(`its values come from ${idOf(object)}, which would not exist`)
    if (text === undefined) {
      throw failed(
        `${idOf(object)} has no key ${key}.`,
        { ...entry, field: [...entry.field, 'valuesKey'] },
        { object, field },
      )
    }

    if (targetPath) {
      // Flux merges `spec.values` in first. A target inside a map that nothing has merged yet changes that map, and wins.
      values.merged = mergeMaps(values.merged, inline)
      const paths = setTargetPath(
        values.merged,
        String(targetPath),
        typeof text === 'string' ? text : standInFor(key),
        literal,
      )
      if (!paths) {
        const message = `The key ${key} of ${idOf(object)} can't be set at ${targetPath}. Helm reads it as it does --set, so a comma ends the value unless \`literal\` is set.`
        throw failed(message, { object, field }, entry)
      }
      if (typeof text === 'string') values.entries.push({ object, field, paths, isFile: false })
      continue
    }
    const file = typeof text === 'string' ? parseValues(text) : ''
    if (typeof file !== 'string') {
      values.merged = mergeMaps(
        values.merged,
        mapScalars(file, (it) => it),
      )
      values.entries.push({ object, field, paths: leavesOf(file).map(([path]) => path), isFile: true })
    } else if (typeof text !== 'string' || hasStandIn(text)) values.unreadable.push(idOf(object))
    else {
      const reason = kind === 'Secret' ? '' : ` (${file})`
      throw failed(`The key ${key} of ${idOf(object)} is not a YAML map of values${reason}.`, { object, field }, entry)
    }
  }
  return { ...values, merged: mergeMaps(values.merged, inline) }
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
