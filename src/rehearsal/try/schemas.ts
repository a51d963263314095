/**
 * Stands in for a dry run: under `render`, and for a Secret, which is never sent. It finds only what the API server
 * refuses whatever its webhooks do.
 */
import { idOf } from '../../findings.ts'
import { refOf } from '../../flux/objects.ts'
import { isSkippedOnApply } from '../../flux/ownership.ts'
import { isSecret } from '../../kube/cluster.ts'
import { at, isMapping, listOf, textsOf } from '../../repo/values.ts'
import type { Builds } from '../build/index.ts'
import { type BuiltObject, refOfBuilt, typeOfBuilt } from '../build/output.ts'
import { hasStandIn } from '../build/stand-ins.ts'
import type { Edit } from '../compare/edits.ts'
import { matching } from '../go-regexp.ts'
import { defines, isBuiltIn, isDataKey, isFlux, isOfFlux, seemsNamespaced } from '../kinds.ts'
import type { Schema } from './built-in-schemas.ts'
import { normalised } from './normalise.ts'

/** The API server has its own schema for these, whatever a CRD says. */
const OF_EVERY_OBJECT = ['apiVersion', 'kind', 'metadata']

/** Why the API server would refuse the object. What the base has too is left out, since that is taken to be running. */
export async function misfitOf({ ref, object, before, applier, layer }: Edit, inGit: BuiltObject[], builds: Builds) {
  // A chart may bring other CRDs, and Helm may apply client-side, which drops an unknown field.
  const crds = applier.kind === 'Kustomization' ? inGit : []
  const isUnknown = (text: string) => hasStandIn(text) || (text.includes('${') && maySubstitute(layer, builds))
  const known = before ? await complaintsAbout(before, crds, isUnknown) : []
  const added = (await complaintsAbout(object, crds, isUnknown)).filter((it) => !known.includes(it))
  return added.length > 0 ? `${idOf(ref)} ${added.join('\n  ')}` : undefined
}

/** Whether Flux may fill in a variable that our build left. A layer that is not in Git may give any other its variables. */
const maySubstitute = (id: string, { layers, after }: Builds): boolean =>
  Boolean(layers.get(id)?.spec?.postBuild) || [...layers.values()].some((layer) => !after.layerOf(refOf(layer)))

/** Whether the cluster may get another text than this, of any type. */
type IsUnknown = (text: string) => boolean

async function complaintsAbout(object: BuiltObject, crds: BuiltObject[], isUnknown: IsUnknown): Promise<string[]> {
  const ref = refOfBuilt(object)
  const schema = isBuiltIn(ref)
    ? (await import('./built-in-schemas.ts')).builtInSchemaOf(typeOfBuilt(object))
    : schemaIn(crds, object)
  if (!schema) return [`has no matches for kind "${ref.kind}" in version "${object.apiVersion}" among the CRDs in Git`]
  const isNamespaced = schema.type && isBuiltIn(ref) ? seemsNamespaced(ref) : isOfFlux(ref)
  if (isNamespaced && !ref.namespace) return ['namespace not specified']
  const root = { ...schema, 'x-kubernetes-embedded-resource': true }
  // An operator's webhook may fill a field in or respell it. Flux has no webhook.
  const scope = { isOpen: false, checksValues: isOfFlux(ref) || isBuiltIn(ref), isUnknown }
  return [...complaintsAt('', normalised(object), root, scope), ...beyondSchema(object, isUnknown)].map(
    (it) => `is invalid: ${it}`,
  )
}

/** The result is undefined if Git has the CRDs that would define this kind and version, and they don't. */
function schemaIn(crds: BuiltObject[], object: BuiltObject): Schema | undefined {
  const type = typeOfBuilt(object)
  // The cluster may have another version of a CRD that Flux does not keep up to date.
  const current = crds.filter(
    (it) => at(it.spec, 'group') === type.group && !isSkippedOnApply(it.metadata, it.metadata),
  )
  const crd = current.find((it) => defines(it, type))
  // The CRDs of one of Flux's groups are installed together.
  if (!crd) return isOfFlux(type) && current.length > 0 ? undefined : {}
  const served = listOf(at(crd.spec, 'versions')).find((it) => at(it, 'name') === type.version && at(it, 'served'))
  if (!served) return undefined
  const schema = at(served, 'schema', 'openAPIV3Schema') as Schema | undefined
  return at(crd.spec, 'preserveUnknownFields')
    ? { ...schema, 'x-kubernetes-preserve-unknown-fields': true }
    : { ...schema }
}

/** Go skips line breaks, and wants the padding. */
function isBase64(text: unknown): boolean {
  const digits = String(text).replace(/[\r\n]/g, '')
  return digits.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(digits)
}

/** The common mistakes that no type shows. A wrong key is not named, since it may be a line of a Secret's value. */
function beyondSchema(object: BuiltObject, isUnknown: IsUnknown): string[] {
  const ref = refOfBuilt(object)
  if (isFlux(ref, 'HelmRelease') && !at(object.spec, 'chart') === !at(object.spec, 'chartRef'))
    return ['.spec.chartRef: either chart or chartRef must be set']
  const hasWrongKey = (data: unknown) =>
    isMapping(data) && Object.keys(data).some((it) => !isDataKey(it) && !isUnknown(it))
  const fields = ref.group === '' ? ['data', 'stringData'].filter((it) => hasWrongKey(object[it])) : []
  if (fields.length > 0) return fields.map((it) => `.${it}: expected each key to be a valid name`)
  return Object.entries(isSecret(ref) && isMapping(object.data) ? object.data : {})
    .filter(([, value]) => typeof value === 'string' && !isUnknown(value) && !isBase64(value))
    .map(([key]) => `.data.${key}: illegal base64 data`)
}

interface Scope {
  /** A schema above this one takes unknown fields. */
  isOpen: boolean
  checksValues: boolean
  isUnknown: IsUnknown
}

function complaintsAt(path: string, value: unknown, schema: Schema | undefined, above: Scope): string[] {
  if (!schema || value === null || (typeof value === 'string' && above.isUnknown(value))) return []
  const { type, format, additionalProperties: others, items } = schema
  const actual = Array.isArray(value) ? 'array' : typeof value
  const wanted = type === 'integer' ? 'number' : type
  // A server-side apply does not check the type of a string that has a `format`.
  if (wanted && wanted !== actual && !(format && type === 'string')) return [`${path}: expected ${type}, got ${actual}`]

  const scope = { ...above, isOpen: above.isOpen || schema['x-kubernetes-preserve-unknown-fields'] === true }
  if (Array.isArray(value)) return value.flatMap((it, index) => complaintsAt(`${path}[${index}]`, it, items, scope))
  // No API server has validated a CRD that the change brings.
  const properties = isMapping(schema.properties) ? schema.properties : {}
  const takesAnyField = others ?? (scope.isOpen || Object.keys(properties).length === 0)
  const ofFields = Object.entries(isMapping(value) ? value : {}).flatMap(([key, inner]) => {
    if (scope.isUnknown(key) || (schema['x-kubernetes-embedded-resource'] && OF_EVERY_OBJECT.includes(key))) return []
    const declared = Object.hasOwn(properties, key) ? properties[key] : isMapping(others) ? others : undefined
    if (!declared && !takesAnyField) return `${path}.${key}: field not declared in schema`
    return complaintsAt(`${path}.${key}`, inner, declared, scope)
  })
  return [...ofFields, ...(scope.checksValues ? valueComplaintsAt(path, value, schema) : [])]
}

function valueComplaintsAt(path: string, value: unknown, schema: Schema): string[] {
  if (typeof value !== 'string') {
    const isMissing = (key: string) => (at(value, key) ?? at(schema.properties, key, 'default')) === undefined
    return textsOf(schema.required).flatMap((key) => (isMissing(key) ? `${path}.${key}: Required value` : []))
  }
  const [choices, { pattern }] = [textsOf(schema.enum), schema]
  if (choices.length > 0 && !choices.includes(value)) return [`${path}: must be one of "${choices.join('", "')}"`]
  return pattern && matching([value], pattern)?.length === 0 ? [`${path}: should match '${pattern}'`] : []
}
