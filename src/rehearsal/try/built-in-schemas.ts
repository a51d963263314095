/** The types of the fields of Kubernetes' own kinds, which no CRD gives. They never change within an API version. */
import * as models from '@kubernetes/client-node/dist/gen/models/all.js'
import { oncePer } from '../../once.ts'
import { capitalised } from '../../words.ts'

/** The part of an OpenAPI schema that is checked. */
export interface Schema {
  type?: string
  format?: string
  properties?: Record<string, Schema>
  additionalProperties?: Schema | boolean
  items?: Schema
  required?: string[]
  enum?: unknown[]
  pattern?: string
  'x-kubernetes-preserve-unknown-fields'?: boolean
  'x-kubernetes-embedded-resource'?: boolean
}

const MODELS = models as unknown as Record<string, { attributeTypeMap?: { baseName: string; type: string }[] }>

/** A status is not applied. The rest are quantities, which the models call strings though they may be numbers too. */
const UNCHECKED =
  /\.(status|requests|limits|hard|capacity|overhead|podFixed|sizeLimit|divisor|maximumVolumeSize|tolerance|averageValue)$|MetricTarget\.value$|LimitRangeItem\.|Counter\.|Capacity\w*\./

/** A quantity is parsed before any webhook could respell it. */
const RESOURCES: Schema = {
  type: 'object',
  additionalProperties: { pattern: '^ *[+-]?[0-9.]*([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)? *$' },
}

/** `type` is spelt as in TypeScript. The empty schema takes anything. */
const schemaOf: (type: string) => Schema = oncePer((type: string): Schema => {
  if (['string', 'number', 'boolean'].includes(type)) return { type }
  if (/^V1(Volume)?ResourceRequirements$/.test(type))
    return { type: 'object', properties: { requests: RESOURCES, limits: RESOURCES }, additionalProperties: true }
  const [, item, value] = /^Array<(.*)>$|^\{ \[key: string\]: (.*); \}$/.exec(type) ?? []
  if (item) return { type: 'array', items: schemaOf(item) }
  if (value) return { type: 'object', additionalProperties: schemaOf(value) }
  const fields = MODELS[type]?.attributeTypeMap?.filter(({ baseName }) => !UNCHECKED.test(`${type}.${baseName}`))
  if (!fields) return {}
  const properties = Object.fromEntries(fields.map((it) => [it.baseName, schemaOf(it.type)]))
  // Flux drops a field that the kind lacks, and the cluster may know more fields than the models do.
  return { type: 'object', properties, additionalProperties: true }
})

export const builtInSchemaOf = ({ version, kind }: { version: string; kind: string }): Schema =>
  schemaOf(capitalised(version) + kind)
