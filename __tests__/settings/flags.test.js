import { expect, test } from 'vitest'
import { COMMAND_FLAGS } from '../../src/entry/help.ts'
import { readFlags } from '../../src/settings/flags.ts'
import { INPUTS } from '../../src/settings/inputs.ts'

const read = (line) => readFlags(line.split(' '), { ...INPUTS, ...COMMAND_FLAGS })

test.each([
  ['--checks gates --timeout=5m', { checks: 'gates', timeout: '5m' }],
  ['--path a --path b', { path: 'a\nb' }],
  ['--timeout 1m --timeout 2m', { timeout: '2m' }],
  ['--sweep-retired --request-reconcile false', { 'sweep-retired': 'true', 'request-reconcile': 'false' }],
  ['--retry-also=-x', { 'retry-also': '-x' }],
  ['--path constructor --path __proto__ --context toString', { path: 'constructor\n__proto__', context: 'toString' }],
  ['-h', { help: 'true' }],
])('%s', (line, flags) => expect(read(line)).toEqual({ flags }))

test.each([
  ['--chekcs gates --json', 'There is no flag --chekcs.'],
  ['--constructor x --json', 'There is no flag --constructor.'],
  ['__proto__ --json', 'The argument "__proto__" belongs to no flag.'],
  ['--checks --json', 'The flag --checks needs a value.'],
  ['--checks gates labels --json', 'The argument "labels" belongs to no flag.'],
  ['--json explain', 'The flag --json takes no value'],
])('%s is refused, and --json still counts', (line, message) => {
  const { flags, error } = read(line)
  expect(error.message).toContain(message)
  expect(flags.json).toBe('true')
})
