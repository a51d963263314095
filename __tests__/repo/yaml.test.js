import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { stringify } from 'yaml'
import { Unquoted } from '../../src/repo/values.ts'
import { parseDocuments } from '../../src/repo/yaml.ts'

const parse = (text) => [...parseDocuments('a.yaml', text)]

describe('lineOf', () => {
  test.each([
    ['a nested key', 'a:\n  # note\n\n  b:\n    c: 1\n', ['a', 'b', 'c'], 5],
    ['a key whose name is also a value', 'a: b\nb: a\nc: b\n', ['b'], 2],
    ['a quoted key', 'a: 1\n"b" : 2\n', ['b'], 2],
    ['a key that looks like a number', 'a: 1\n8080: 2\n', ['8080'], 2],
    ['a key in a flow mapping', 'a: {b: 1,\n  c: 2}\n', ['a', 'c'], 2],
    ['a key in JSON', '{\n "a": {\n  "b": 1\n }\n}', ['a', 'b'], 3],
    ['an item', 'a:\n- x\n- y: 1\n  z: 2\n', ['a', 1, 'z'], 4],
    ['an empty item', '- a\n-\n- b\n', [1], 2],
    ['an item after an empty one', '- a\n-\n- b\n', [2], 3],
    ['an item after a null', '- a\n- null\n- b\n- c\n', [2], 3],
    ['a key behind an alias, at its anchor', 'a: &x\n  b: 1\nc: *x\n', ['c', 'b'], 2],
    ['a missing key, at its parent', 'a: 1\nb:\n  c: 1\n', ['b', 'd'], 2],
    ['the last of a repeated key', 'a: 1\na: 2\n', ['a'], 2],
    ['a later document', 'a: 1\n---\n# none\n--- # two\nb: |\n  x\nc: 1\n', ['c'], 7],
    ['the root', '# note\n\na: 1\n', [], 3],
  ])('finds %s', (_, text, path, line) => {
    expect(parse(text).at(-1).lineOf(path)).toBe(line)
  })

  test('finds a key wherever another library writes it', () => {
    const step = fc.oneof(fc.constantFrom('a', 'on', 'x y', '1'), fc.nat(2))
    const filler = fc.jsonValue({ maxDepth: 2, stringUnit: fc.constantFrom('a', '\n', ' ', ':', '#', '-') })
    fc.assert(
      fc.property(fc.array(step, { maxLength: 4 }), filler, fc.boolean(), (path, before, indentSeq) => {
        const wrap = (inner, key) =>
          typeof key === 'number' ? [...Array(key).fill(before), inner] : { before, [key]: inner }
        const text = stringify(path.reduceRight(wrap, { before, needle: 1 }), {
          indentSeq,
          aliasDuplicateObjects: false,
        })
        const expected = text.split('\n').findIndex((line) => line.includes('needle')) + 1
        expect(parse(text)[0].lineOf([...path, 'needle'])).toBe(expected)
      }),
      { seed: 20260726, numRuns: 500 },
    )
  })
})

test.each([
  ['true', 'boolean'],
  ['False', 'boolean'],
  ['off', 'word'],
  ['1.10', 'number'],
  ['1e3', 'number'],
  ['0x1F', 'number'],
  ['1_000', 'number'],
  ['2026-07-26', 'date'],
  ['1.2.3', undefined],
  ['12e4567', undefined],
  ['10m', undefined],
  ['"1"', undefined],
  ['!!str 1', undefined],
])('reads %s as %s', (text, type) => {
  const { a } = parse(`a: ${text}`)[0].value
  expect(a).toEqual(type ? new Unquoted(text, type) : expect.any(String))
})

test('a document that does not parse spoils no other', () => {
  expect(parse('a: x\n---\nb: [\n---\nc: z\n')).toMatchObject([
    { value: { a: 'x' } },
    { line: 4 },
    { value: { c: 'z' } },
  ])
})

test('a large CRD keeps all but its spec, on the same lines', () => {
  const spec = `spec:\n  versions:\n# note\n\n${'  - name: v1\n'.repeat(1000)}`
  const [last, middle] = parse(
    `kind: CustomResourceDefinition\n${spec}---\nkind: CustomResourceDefinition\n${spec}metadata: x\n`,
  )
  expect(last.value).toEqual({ kind: 'CustomResourceDefinition' })
  expect(middle.value).toEqual({ kind: 'CustomResourceDefinition', metadata: 'x' })
  expect(middle.lineOf(['metadata'])).toBe(2012)
})

test('directives and end markers are no documents', () => {
  const documents = parse('%YAML 1.1\n---\na: x\n...\n%YAML 1.2\n---\nb: z\n...\n')
  expect(documents.map(({ value, lineOf }) => [value, lineOf([])])).toEqual([
    [{ a: 'x' }, 3],
    [{ b: 'z' }, 7],
  ])
})
