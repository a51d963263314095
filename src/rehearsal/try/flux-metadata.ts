/**
 * Flux adds its own labels to an object's, and `commonMetadata` to its labels and annotations. If one value is no
 * string, it reads the whole map as empty, and goes on without a word.
 */
import { FLUX_GROUPS } from '../../flux/objects.ts'
import { at, isMapping, Unquoted } from '../../repo/values.ts'
import type { BuiltObject } from '../build/output.ts'
import type { Recipe } from '../build/recipe.ts'
import { manifestsOf } from '../build/written.ts'
import type { Edit } from '../compare/edits.ts'
import { isConverted } from './normalise.ts'

const OWNER_LABELS = ['name', 'namespace'].map((key) => `${FLUX_GROUPS.Kustomization}/${key}`)

/** A map that Flux would drop, and the entry that causes it. */
interface DroppedMap {
  field: 'labels' | 'annotations'
  key: string
}

/** Once variables are filled in, the object is read again as YAML 1.1. */
const NO_STRING = /^(true|false|yes|no|on|off|y|n|[-+]?\d+(\.\d+)?(e[-+]?\d{1,2})?)$/i

/** The flux program quotes a label that the controller does not, so only the manifest tells. */
function isUnquoted({ ref }: Edit, recipe: Recipe, key: string, value: string): boolean {
  if (!NO_STRING.test(value)) return false
  const written = manifestsOf(ref, recipe.inputs.files).map((it) => at(it.value, 'metadata', 'labels', key))
  const isBare = (it: unknown) => {
    if (it instanceof Unquoted) return it.text === value && it.type !== 'word'
    const filled = [...String(it).matchAll(/\$\{(\w+)/g)].map(([, name = '']) => recipe.variables.known[name])
    return filled.length > 0 && !/["']/.test([it, ...filled].join())
  }
  return written.some(isBare) && !written.includes(value)
}

/** The object as kustomize-controller would send it, and the maps that it drops on the way. */
export function withFluxMetadata(edit: Edit, recipe: Recipe): { object: BuiltObject; droppedMaps: DroppedMap[] } {
  const metadata = { ...edit.object.metadata }
  const droppedMaps: DroppedMap[] = []
  for (const field of ['labels', 'annotations'] as const) {
    const common = at(edit.applier.spec, 'commonMetadata', field)
    const added = [...(field === 'labels' ? OWNER_LABELS : []), ...Object.keys(isMapping(common) ? common : {})]
    // A built-in kind is converted before its annotations are added to, and that fails instead.
    if (added.length === 0 || (field === 'annotations' && isConverted(edit.object))) continue
    const entries = Object.entries(metadata[field] ?? {}).map(([key, value]) => [key, value ?? ''] as const)
    const [key] =
      entries.find(([key, value]) =>
        field === 'labels' ? isUnquoted(edit, recipe, key, value) : typeof value !== 'string',
      ) ?? []
    if (key !== undefined) droppedMaps.push({ field, key })
    metadata[field] = Object.fromEntries(entries.filter(([name]) => key === undefined || added.includes(name)))
  }
  return { object: { ...edit.object, metadata }, droppedMaps }
}
