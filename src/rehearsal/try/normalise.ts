/**
 * Flux converts a built-in kind to its Go type before it applies it, which drops the fields that the type lacks. We
 * have no such types, so we drop the fields that the API server names.
 */
import { pathIn } from '../../flux/field-path.ts'
import { isMapping, valueAt } from '../../repo/values.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'
import { isBuiltIn } from '../kinds.ts'

const STRING_MAPS = ['labels', 'annotations', 'data', 'matchLabels', 'nodeSelector']
const UNDECLARED = /(?:: |^ {2})(\.\S.*?): field not declared in schema/gm

export function isConverted(object: BuiltObject): boolean {
  return isBuiltIn(typeOfBuilt(object)) && object.kind !== 'Role' && object.kind !== 'ClusterRole'
}

/** A copy of the object, as kustomize-controller would send it. */
export function normalised(object: BuiltObject): BuiltObject {
  function withoutNulls(key: string, value: unknown) {
    if (!isMapping(value) || !STRING_MAPS.includes(key)) return value ?? undefined
    return Object.fromEntries(Object.entries(value).map(([name, text]) => [name, text ?? '']))
  }
  const copy = JSON.parse(JSON.stringify(object, isConverted(object) ? withoutNulls : undefined))
  delete copy.status
  delete copy.metadata.creationTimestamp
  // A CRD often comes with a placeholder for its certificate, which Flux takes out.
  const client = copy.spec?.conversion?.webhook?.clientConfig
  if (client && !Buffer.from(String(client.caBundle), 'base64').includes('BEGIN CERTIFICATE')) delete client.caBundle
  return copy
}

/** Deletes the fields that a refusal calls undeclared, and returns their paths. */
export function dropUndeclared(object: BuiltObject, message: string): string[] {
  return [...message.matchAll(UNDECLARED)].flatMap(([, field = '']) => {
    const path = pathIn(object, field)
    const key = String(path.pop())
    const parent = valueAt(object, path)
    if (!isMapping(parent) || !(key in parent)) return []
    delete parent[key]
    return [field]
  })
}
