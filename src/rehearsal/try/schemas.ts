/**
 * Stands in for a dry run under `render`. It finds only wrong types, and the fields that a CRD in Git lacks: the API
 * server refuses those before any default or webhook could mend them.
 */

import { idOf } from '../../findings.ts'
import { isSkippedOnApply } from '../../flux/ownership.ts'
import { at, isMapping, listOf } from '../../repo/values.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'
import { withVariables } from '../build/stand-ins.ts'
import type { Edit } from '../compare/edits.ts'
import { defines, isBuiltIn } from '../kinds.ts'
import type { Schema } from './built-in-schemas.ts'
import { normalised } from './normalise.ts'

type Type = ReturnType<typeof typeOfBuilt>

/** The API server has its own schema for these, whatever a CRD says. */
const OF_EVERY_OBJECT = ['apiVersion', 'kind', 'metadata']

/** Why the API server would refuse the object. What the base has too is left out, since that is taken to be running. */
export async function misfitOf(edit: Edit, crds: BuiltObject[]): Promise<string | undefined> {
  const { ref, object, before, applier } = edit
  // Helm may apply client-side, which drops an unknown field.
  const schemaOf = isBuiltIn(ref)
    ? (await import('./built-in-schemas.ts')).builtInSchemaOf
    : (type: Type) => (applier.kind === 'Kustomization' ? schemaInGit(type, crds) : undefined)
  function complaintsAbout(each: BuiltObject): string[] {
    const schema = schemaOf(typeOfBuilt(each))
    return schema ? complaintsAt('', normalised(each), { ...schema, 'x-kubernetes-embedded-resource': true }) : []
  }
  const known = before ? complaintsAbout(before) : []
  const added = complaintsAbout(object).filter((it) => !known.includes(it))
  return added.length > 0 ? `${idOf(ref)} is invalid by its schema: ${added.join('\n  ')}` : undefined
}

function schemaInGit(type: Type, crds: BuiltObject[]): Schema | undefined {
  const crd = crds.find((it) => defines(it, type))
  // The cluster may have another version of a CRD that Flux does not keep up to date.
  if (!crd || isSkippedOnApply(crd.metadata, crd.metadata)) return undefined
  const served = listOf(at(crd.spec, 'versions')).find((it) => at(it, 'name') === type.version)
  const schema = at(served, 'schema', 'openAPIV3Schema') as Schema | undefined
  return at(crd.spec, 'preserveUnknownFields') ? { ...schema, 'x-kubernetes-preserve-unknown-fields': true } : schema
}

/** A layer that is not in Git may have variables that we don't know of. */
const isVariable = (value: unknown) => typeof value === 'string' && withVariables(value).includes('${')

function complaintsAt(path: string, value: unknown, schema: Schema | undefined, wasOpen = false): string[] {
  if (!schema || value === null || isVariable(value)) return []
  const { type, format, additionalProperties: others, items } = schema
  // No API server has validated a CRD that the change brings.
  const properties = isMapping(schema.properties) ? schema.properties : {}
  const actual = Array.isArray(value) ? 'array' : typeof value
  const wanted = type === 'integer' ? 'number' : type
  // A server-side apply does not check the type of a string that has a `format`.
  if (wanted && wanted !== actual && !(format && type === 'string')) return [`${path}: expected ${type}, got ${actual}`]

  const isOpen = wasOpen || schema['x-kubernetes-preserve-unknown-fields'] === true
  if (Array.isArray(value))
    return value.flatMap((item, index) => complaintsAt(`${path}[${index}]`, item, items, isOpen))
  const takesAnyField = others ?? (isOpen || Object.keys(properties).length === 0)
  return Object.entries(isMapping(value) ? value : {}).flatMap(([key, inner]) => {
    if (isVariable(key) || (schema['x-kubernetes-embedded-resource'] && OF_EVERY_OBJECT.includes(key))) return []
    const declared = Object.hasOwn(properties, key) ? properties[key] : isMapping(others) ? others : undefined
    if (!declared && !takesAnyField) return `${path}.${key}: field not declared in schema`
    return complaintsAt(`${path}.${key}`, inner, declared, isOpen)
  })
}
