import { expect, test } from 'vitest'
import { withoutEchoes } from '../../src/report/evidence.ts'
import { times } from './samples.js'

const containers = times(9, (n) => ({ name: `c${n}`, args: ['sh', '-c', 'echo "}: " \'{\''], ports: [80], env: [] }))
const json = JSON.stringify({ metadata: { labels: {} }, spec: { containers } })
const go = `core.PodTemplateSpec{Spec:core.PodSpec{Containers:[]core.Container{${'core.Container{Name:"a"}, '.repeat(9)}}}}`
const invalid = (value) => `spec.template: Invalid value: ${value}: field is immutable`

test.each([
  ['JSON', invalid(json), invalid('{…}')],
  ['a Go value', invalid(go), invalid('core.PodTemplateSpec{…}')],
  ['a list', invalid(JSON.stringify(containers)), invalid('[…]')],
  ['each of several errors', `[${invalid(json)}, ${invalid(json)}]`, `[${invalid('{…}')}, ${invalid('{…}')}]`],
  ['a string', invalid(`"${'a'.repeat(999)}z"`), invalid(`"${'a'.repeat(70)} … ${'a'.repeat(44)}z"`)],
])('an echo is cut: %s', (_, text, cut) => expect(withoutEchoes(text)).toBe(cut))

test.each([
  ['a short value', invalid('{"matchLabels":{"app":"web"}}')],
  ['an answer at the end', `GET https://registry.example.com: 403: {"errors":[{"message":"${'no '.repeat(99)}"}]}`],
  ['a list of errors', `timeout waiting for: [${"Deployment/a/b status: 'InProgress', ".repeat(9)}]: failed`],
  ['a value that never ends', invalid(json.slice(0, -1))],
])('%s stays', (_, text) => expect(withoutEchoes(text)).toBe(text))
