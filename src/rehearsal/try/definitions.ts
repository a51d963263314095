/**
 * Stands in for a dry run under `render`, where Git holds the CRD of an object. It finds only unknown fields and wrong
 * types: a server-side apply refuses those before any default or webhook could mend them.
 */
import { idOf } from '../../findings.ts'
import { isSkippedOnApply } from '../../flux/ownership.ts'
import { at, isMapping, listOf } from '../../repo/values.ts'
import { type BuiltObject, refOfBuilt, typeOfBuilt } from '../build/output.ts'
import { hasStandIn } from '../build/stand-ins.ts'
import type { Edit } from '../compare/edits.ts'
import { defines } from '../kinds.ts'
import { normalised } from './normalise.ts'

interface Schema {
  type?: string
  format?: string
  properties?: Record<string, Schema>
  additionalProperties?: Schema | boolean
  items?: Schema
  'x-kubernetes-preserve-unknown-fields'?: boolean
  'x-kubernetes-embedded-resource'?: boolean
}

/** The API server has its own schema for these, whatever a CRD says. */
const OF_EVERY_OBJECT = ['apiVersion', 'kind', 'metadata']

/** Why the API server would refuse the object. What the base has too is left out, since that is taken to be running. */
export function misfitOf({ object, before }: Pick<Edit, 'object' | 'before'>, crds: BuiltObject[]): string | undefined {
  const known = before ? complaintsAbout(before, crds) : []
  const added = complaintsAbout(object, crds).filter((it) => !known.includes(it))
  return added.length > 0 ? `${idOf(refOfBuilt(object))} is invalid by its CRD: ${added.join('\n  ')}` : undefined
}

function complaintsAbout(object: BuiltObject, crds: BuiltObject[]): string[] {
  const type = typeOfBuilt(object)
  const crd = crds.find((it) => defines(it, type))
  // The cluster may have another version of a CRD that Flux does not keep up to date.
  if (!crd || isSkippedOnApply(crd.metadata, crd.metadata)) return []
  const served = listOf(at(crd.spec, 'versions')).find((it) => at(it, 'name') === type.version)
  const schema = { ...(at(served, 'schema', 'openAPIV3Schema') as Schema), 'x-kubernetes-embedded-resource': true }
  return complaintsAt('', normalised(object), schema, at(crd.spec, 'preserveUnknownFields') === true)
}

function complaintsAt(path: string, value: unknown, schema: Schema | undefined, wasOpen: boolean): string[] {
  if (!schema || value === null || (typeof value === 'string' && hasStandIn(value))) return []
  const { type, format, properties = {}, additionalProperties: others, items } = schema
  const actual = Array.isArray(value) ? 'array' : typeof value
  const wanted = type === 'integer' ? 'number' : type
  // A server-side apply does not check the type of a string that has a `format`.
  if (wanted && wanted !== actual && !(format && type === 'string')) return [`${path}: expected ${type}, got ${actual}`]

  const isOpen = wasOpen || schema['x-kubernetes-preserve-unknown-fields'] === true
  if (Array.isArray(value))
    return value.flatMap((item, index) => complaintsAt(`${path}[${index}]`, item, items, isOpen))
  const takesAnyField = others ?? (isOpen || Object.keys(properties).length === 0)
  return Object.entries(isMapping(value) ? value : {}).flatMap(([key, inner]) => {
    if (hasStandIn(key) || (schema['x-kubernetes-embedded-resource'] && OF_EVERY_OBJECT.includes(key))) return []
    const declared = Object.hasOwn(properties, key) ? properties[key] : isMapping(others) ? others : undefined
    if (!declared && !takesAnyField) return `${path}.${key}: field not declared in schema`
    return complaintsAt(`${path}.${key}`, inner, declared, isOpen)
  })
}
