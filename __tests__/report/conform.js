import assert from 'node:assert/strict'
import SCHEMA from './schema-1.json' with { type: 'json' }

/** Checks a value against a type of the schema, and returns the fields that it met, as `Type.field`. */
export function conform(value, type = 'Report', path = 'report') {
  if (type.endsWith('[]')) return value.flatMap((item) => conform(item, type.slice(0, -2), path))
  if (!SCHEMA[type]) {
    assert.equal(typeof value, type, path)
    return []
  }
  const fields = Object.keys(SCHEMA[type])
  const present = Object.keys(value).map((name) => (fields.includes(name) ? name : `${name}?`))
  const unknown = present.filter((field) => !fields.includes(field))
  const lacking = fields.filter((field) => !field.endsWith('?') && !present.includes(field))
  assert.deepEqual({ path, unknown, lacking }, { path, unknown: [], lacking: [] })
  return present.flatMap((field) => [
    `${type}.${field}`,
    ...conform(value[field.replace('?', '')], SCHEMA[type][field], `${path}.${field}`),
  ])
}
