/** Reads what `flux build` prints. */
import { createHash } from 'node:crypto'
import { FAILSAFE_SCHEMA, load, Type } from 'js-yaml'
import type { ObjectRef } from '../../findings.ts'
import type { KubeObject } from '../../kube/cluster.ts'

/** An object as Flux would send it. */
export interface BuiltObject extends KubeObject {
  apiVersion: string
  kind: string
  [field: string]: unknown
}

/** An object, and the text that flux printed for it. */
export interface Printed {
  object: BuiltObject
  text: string
}

const scalar = (tag: string, resolve: (text: string) => boolean) =>
  new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar', resolve, construct: (text) => JSON.parse(text) })

/** Go prints booleans and numbers as JSON does, and quotes strings that look like them. `12e4567` overflows, so it is a bare string. */
const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('bool', (text) => /^(true|false|null)$/.test(text)),
    scalar('float', (text) => /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?$/.test(text) && Number.isFinite(Number(text))),
  ],
})

export const parseOutput = (output: string): Printed[] =>
  output
    .split(/^---\n/m)
    .filter((text) => text.trim() !== '')
    .map((text) => ({ text, object: parseObject(text) }))

function parseObject(text: string): BuiltObject {
  try {
    return load(text, { schema }) as BuiltObject
  } catch {
    // The parser's own error quotes the text, which may be a Secret's.
    throw new Error('A built object is not valid YAML, or is nested too deeply.')
  }
}

export function typeOfBuilt({ apiVersion, kind }: BuiltObject): { group: string; version: string; kind: string } {
  const [version = '', group = ''] = apiVersion.split('/').reverse()
  return { group, version, kind }
}

/** A namespace such as `2024` may have lost its quotes. */
export function refOfBuilt(object: BuiltObject): ObjectRef {
  const { namespace, name } = object.metadata
  return { group: typeOfBuilt(object).group, kind: object.kind, namespace: String(namespace ?? '') || undefined, name }
}

const OWNER_LABEL = /^ {4}kustomize\.toolkit\.fluxcd\.io\/name(?:space)?: .*\n/gm

/** What kustomize-controller would put in `status.history`: a hash of its output, before it adds its labels. */
export function digestOf(printed: Printed[]): string {
  const texts = printed.map(({ text }) =>
    text.replace(/^metadata:\n(?: .*\n)*/m, (metadata) =>
      metadata.replace(OWNER_LABEL, '').replace(/^ {2}labels:\n(?! {3})/m, ''),
    ),
  )
  return `sha256:${createHash('sha256').update(texts.join('---\n')).digest('hex')}`
}
