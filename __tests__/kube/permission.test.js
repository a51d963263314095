import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { ruleToAdd } from '../../src/kube/permission.ts'
import { kubeconfig, lookUp, serve, status } from './support.js'

test.each([
  ['get', 'configmaps', { apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }],
  ['patch', 'a.b.example.com', { apiGroups: ['b.example.com'], resources: ['a'], verbs: ['patch'] }],
  ['list', 'deployments.apps', { apiGroups: ['apps'], resources: ['deployments'], verbs: ['list', 'watch'] }],
  ['get', '/apis', { nonResourceURLs: ['/apis'], verbs: ['get'] }],
])('the rule that allows %s on %s', (verb, resource, rule) => {
  expect(parse(ruleToAdd({ verb, resource }).split('`')[1])).toEqual(rule)
})

test('a refusal by RBAC gives the rule, and where it may go', async () => {
  const server = await serve(() => [403, status(403, 'User "gate" cannot get resource "configmaps"')])
  const { errors } = await lookUp({ config: kubeconfig({ server: server.url }) })
  expect(errors[0].message).toContain(
    'Role in the namespace default: `{apiGroups: [""], resources: [configmaps], verbs: [get]}`',
  )
})
