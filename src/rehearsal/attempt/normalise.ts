/**
 * Flux converts a built-in kind to its Go type before it applies it, which drops the fields that the type lacks. We
 * have no such types, so we drop the fields that the API server names.
 */
import { pathIn } from '../../flux/field-path.ts'
import { isMapping, valueAt } from '../../repo/values.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'

/** The groups of client-go. Those of CRDs and APIServices are not among them. */
const BUILT_IN =
  /^(|apps|batch|autoscaling|policy|(admissionregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/
const STRING_MAPS = ['labels', 'annotations', 'data', 'matchLabels', 'nodeSelector']
const UNDECLARED = /(?:: |^ {2})(\.\S.*?): field not declared in schema/gm

export const isBuiltIn = (group = ''): boolean => BUILT_IN.test(group)

export function isConverted(object: BuiltObject): boolean {
  const { group, kind } = typeOfBuilt(object)
  return isBuiltIn(group) && kind !== 'Role' && kind !== 'ClusterRole'
}

/** A copy, as Flux would send it. */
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

/** Deletes the fields that a refusal calls undeclared, and gives them. */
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
