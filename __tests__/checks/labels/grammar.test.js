// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders that Flux substitutes
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { keyFault, valueFault } from '../../../src/checks/labels/grammar.ts'

const long = (length) => 'a'.repeat(length)

test.each([
  '',
  'A_b-c.9',
  long(63),
  '{{ .name }}-suffix',
  '{{ index .metadata.labels "acme.test/team" }}',
  '{{ .path | replace "/" "-" }}',
  '{{`{{ .name }}`}}',
  '{{ "{{" }} .name {{ "}}" }}',
  '{{ if .prod }}a{{ else }}b{{ end }}',
  '{{- .name -}}\n',
  '${CLUSTER}',
  'v${VERSION:=1.0/x}',
  '${A:-${B}}-x',
  '$${KEPT}',
  '${{ values.name }}',
  '$(params.name)',
  '<< inputs.tenant >>',
  `${long(63)}\${SUFFIX}`,
])('the value %j is valid', (value) => {
  expect(valueFault(value)).toBeUndefined()
})

test.each([
  ['org/repo', 'org.repo'],
  ['org/{{ .name }}', 'org.{{ .name }}'],
  ['${A}/${B}', '${A}.${B}'],
  ['{{ .a }} {{ .b }}', '{{ .a }}-{{ .b }}'],
  ['-{{ .name }}', '{{ .name }}'],
  ['1.2.3+build', '1.2.3_build'],
  ['Ana María', 'Ana-Maria'],
  ['https://acme.test/x', 'https.acme.test.x'],
  ['a\n', 'a'],
  ['{{ .name', 'name'],
  [long(64), long(63)],
  [`${long(64)}\${X}`, long(63)],
  ['*', undefined],
])('the value %j is invalid, and %j is suggested', (value, suggestion) => {
  expect(valueFault(value)).toEqual({ reason: expect.any(String), suggestion })
})

test.each(['a', 'acme.test/A_b', `${long(253)}/${long(63)}`, '${DOMAIN}/team', '{{ .key }}'])(
  'the key %j is valid',
  (key) => {
    expect(keyFault(key)).toBeUndefined()
  },
)

test.each([
  ['', undefined],
  ['a/b/c', 'a/b.c'],
  ['Acme.Test/team', 'acme.test/team'],
  ['my_org/team', 'my-org/team'],
  ['a..b/c', 'a.b/c'],
  ['/team', 'team'],
  ['acme.test/', 'acme.test'],
  ['cost centre', 'cost-centre'],
  [`${long(254)}/a`, `${long(63)}/a`],
])('the key %j is invalid, and %j is suggested', (key, suggestion) => {
  expect(keyFault(key)).toEqual({ reason: expect.any(String), suggestion })
})

test.each([keyFault, valueFault])('every suggestion is valid (%#)', (faultOf) => {
  const text = fc.string({ unit: fc.constantFrom(...'aZ9-_./ +:é世', long(30), '${X}'), maxLength: 14 })
  fc.assert(
    fc.property(text, (typed) => {
      expect(faultOf(faultOf(typed)?.suggestion ?? 'a')).toBeUndefined()
    }),
    { seed: 20260726, numRuns: 3000 },
  )
})
