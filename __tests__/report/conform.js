import { expect } from 'vitest'
import SCHEMA from './schema-1.json'

/** Checks a value against a type of the schema, and returns the fields that it met, as `Type.field`. */
export function conform(value, type = 'Report', path = 'report') {
  if (type.endsWith('[]')) return value.flatMap((item) => conform(item, type.slice(0, -2), path))
  if (!SCHEMA[type]) {
    expect(value, path).toBeTypeOf(type)
    return []
  }
  const fields = Object.keys(SCHEMA[type])
  const present = Object.keys(value).map((name) => (fields.includes(name) ? name : `${name}?`))
  expect(fields, path).toEqual(expect.arrayContaining(present))
  expect(present, path).toEqual(expect.arrayContaining(fields.filter((field) => !field.endsWith('?'))))
  return present.flatMap((field) => [
    `${type}.${field}`,
    ...conform(value[field.replace('?', '')], SCHEMA[type][field], `${path}.${field}`),
  ])
}
