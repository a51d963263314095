import { expect, test } from 'vitest'
import { parseSettings } from '../../src/settings/parse.ts'
import { mayAsk } from '../../src/settings/registries.ts'

test.each([
  ['', 'registry.example:5000', true],
  ['none', 'registry.example', false],
  ['*', '127.0.0.1:5000', true],
  ['registry.example', 'Registry.Example:443', true],
  ['registry.example', 'registry.example:5000', false],
  ['registry.example', 'registry.example.test', false],
  ['registry.example', 'registryxexample', false],
  ['registry.example:*', 'registry.example', true],
  ['*.example', 'a.b.example', true],
  ['*.example', 'example', false],
  ['{a,b}.example:5000', 'b.example:5000', true],
  ['docker.io', 'registry-1.docker.io', true],
  ['index.docker.io', 'docker.io', true],
  ['[::1]:*', '[::1]:5000', true],
  ['[::1]:*', '1:5000', false],
  ['!*.internal', 'charts.internal', false],
  ['!*.internal', 'charts.example', true],
])('registries: %j lets %s be asked: %s', (registries, host, expected) => {
  const { settings, error } = parseSettings({ registries })
  expect([error, mayAsk(host, settings.registries)]).toEqual([undefined, expected])
})
