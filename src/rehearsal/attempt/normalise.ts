/**
 * Flux converts a built-in kind to its Go type before it applies it, which drops the fields that the type lacks. We
 * have no such types, so we drop the fields that the API server names.
 */
import { at, isMapping, listOf, type Path } from '../../repo/values.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'

/** The groups of client-go. Those of CRDs and APIServices are not among them. */
const BUILT_IN =
  /^(|apps|batch|autoscaling|policy|(admissionregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/
const STRING_MAPS = ['labels', 'annotations', 'data', 'matchLabels', 'nodeSelector']
const UNDECLARED = /(?:: |^ {2})(\.\S.*?): field not declared in schema/gm
const STEP = /\.([^.[]+)|\[((?:[^\]"]|"(?:[^"\\]|\\.)*")*)\]/g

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

export const valueAt = (value: unknown, path: Path): unknown =>
  path.reduce((parent, step) => (parent as Record<string, unknown> | undefined)?.[step], value)

/** The keys and indexes of a path as the API server writes it, such as `.spec.containers[name="web"].image`. */
export function pathIn(object: unknown, text: string): Path {
  const path: Path = []
  let value = object
  let rest = text
  for (let match = new RegExp(STEP).exec(rest); match; match = new RegExp(STEP).exec(rest)) {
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

/** The field that a refusal is about, if it names one. */
export const fieldIn = (message: string): string | undefined =>
  /(?:: \[?|^ {2})\.?([a-z]\w*(?:\.[\w/-]+|\[[^\]]{0,200}\])*): (?:Invalid|Required|Unsupported|Duplicate|Forbidden|Too |Not found|field not|expected)/m
    .exec(message)?.[1]
    ?.replace(/^/, '.')
