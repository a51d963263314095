import { expect, test } from 'vitest'
import { fieldIn, pathIn } from '../../src/flux/field-path.ts'
import { parseOutput } from '../../src/rehearsal/build/output.ts'
import { couldBe, standInFor, withVariables } from '../../src/rehearsal/build/stand-ins.ts'

test.each([
  ['3', 3],
  ['-0.5', -0.5],
  ['1e+21', 1e21],
  ['"3"', '3'],
  ['12e4567', '12e4567'],
  ['1.2.3', '1.2.3'],
  ['true', true],
  ['null', null],
  ['|\n  ---\n  x', '---\nx\n'],
])('flux prints %j for %j', (text, value) => {
  expect(parseOutput(`value: ${text}\n---\n`).map(({ object }) => object)).toEqual([{ value }])
})

test.each([
  ['is invalid: spec.ports[1].port: Invalid value: 0', ['spec', 'ports', 1, 'port']],
  ['is invalid: [spec.ports[0].name: Required value, spec.x: Forbidden]', ['spec', 'ports', 0, 'name']],
  ['): .spec.ports[port=443,protocol="TCP"].nmae: field not declared in schema', ['spec', 'ports', 1, 'nmae']],
  ['): errors:\n  .metadata.labels.a.b/c: expected string', ['metadata', 'labels', 'a.b/c']],
  ['is invalid: data[a b]: Invalid value: "a b"', ['data', 'a b']],
])('the field of %j', (message, path) => {
  const object = { metadata: { labels: { 'a.b/c': 1 } }, spec: { ports: [{ port: 80 }, { port: 443 }] } }
  expect(pathIn(object, fieldIn(message))).toEqual(path)
})

test.each([
  [`data-${standInFor('TEAM')}`, 'data-shop', true],
  [`data-${standInFor('TEAM')}`, 'logs-shop', false],
  [`${standInFor('A')}-db-${standInFor('B')}`, 'x-web-y', false],
  ['data', 'data-shop', false],
])('%s could be %s: %s', (text, actual, could) => {
  expect(couldBe(text, actual)).toBe(could)
})

test.each(['-db', 'zone', ''])('a stand-in before %j reads as its variable', (rest) => {
  expect(withVariables(`a-${standInFor('TEAM')}${rest}`)).toBe(`a-\${TEAM}${rest}`)
})
