/** Reads YAML into the values that Go would: Helm reads values as YAML 1.1, and Flux reads manifests as YAML 1.2. */
import { FAILSAFE_SCHEMA, type LoadOptions, load, loadAll, Type, YAMLException } from 'js-yaml'
import { isMapping, type Mapping } from '../../../repo/values.ts'
import { aliasedValues, MAX_ALIASED_VALUES, MAX_DEPTH } from '../../../repo/yaml-limits.ts'
import { skipped } from './result.ts'

function numberOf(text: string): number {
  const [, sign, digits = ''] = /^([-+]?)(.*)$/s.exec(text.replaceAll('_', '')) ?? []
  return (sign === '-' ? -1 : 1) * Number(digits.replace(/^0(?=[0-7]+$)/, '0o'))
}

const scalar = (tag: string, resolve: (text: string) => boolean, construct: (text: string) => unknown) =>
  new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar', resolve: (text) => resolve(text ?? ''), construct })

const matches = (pattern: RegExp) => (text: string) => pattern.test(text)
const isNumber = (text: string) => /^[-+]?\.?\d\S*$/.test(text) && Number.isFinite(numberOf(text))

const STRINGS = FAILSAFE_SCHEMA.extend({
  implicit: [scalar('null', matches(/^(~|null|Null|NULL|)$/), () => null), scalar('merge', matches(/^<<$/), String)],
  explicit: (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
})

const schemaWith = (booleans: RegExp) =>
  STRINGS.extend({
    implicit: [
      scalar('bool', matches(booleans), matches(/^(t|y|on)/i)),
      scalar('int', isNumber, numberOf),
      scalar('float', isNumber, numberOf),
    ],
  })

/** Flux reads a bare date as a time, and writes it out in full. */
const MANIFESTS = schemaWith(/^(true|True|TRUE|false|False|FALSE)$/).extend({
  implicit: [
    scalar('timestamp', matches(/^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$/), (day) => `${day}T00:00:00Z`),
  ],
})
const VALUES = schemaWith(/^(true|True|TRUE|false|False|FALSE|[yYnN]|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)$/)

/** Gives the value, or a string with the reason if the text does not parse. */
function parse<Value>(read: (options: LoadOptions) => Value): Value | string {
  try {
    const value = read({ maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_ALIASED_VALUES } as LoadOptions)
    if (aliasedValues(value) > MAX_ALIASED_VALUES) throw skipped('its YAML aliases expand too far')
    return value
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    return `line ${(error.mark?.line ?? 0) + 1}: ${error.reason}`
  }
}

/** The first document of a values file, in which a key may repeat. */
export const parseValues = (text: string): Mapping | string =>
  parse((options) => {
    const values = loadAll(text, null, { ...options, schema: VALUES, json: true })[0] ?? {}
    return isMapping(values) ? values : 'it is not a map'
  })

/** Reads scalars as strings, since a version such as `1.10` in Chart.yaml or an index must stay as it was typed. */
export const parseStrings = (text: string): Mapping | string =>
  parse((options) => {
    const value = load(text, { ...options, schema: STRINGS, json: true })
    return isMapping(value) ? value : 'it is not a map'
  })

export const parseManifests = (text: string, { repeatedKeys = false } = {}): unknown[] | string =>
  parse((options) => loadAll(text, null, { ...options, schema: MANIFESTS, json: repeatedKeys }))

/** JSON that Go's YAML parser takes: it refuses some characters that JSON leaves bare. */
export const toYaml = (value: unknown): string =>
  JSON.stringify(value, (_key, it) => (typeof it === 'bigint' ? Number(it) : it)).replace(
    /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
