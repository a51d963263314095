import { expect, test } from 'vitest'
import { withPaths } from '../../../src/checks/locate/paths.ts'
import { objectId, refOf } from '../../../src/flux/objects.ts'

const layer = (name, { holds = [], labels, ...spec } = {}) => ({
  kind: 'Kustomization',
  metadata: { namespace: 'flux', name, labels },
  spec: { path: name, sourceRef: { kind: 'GitRepository', name: 'repo' }, ...spec },
  status: { inventory: { entries: holds.map((id) => ({ id })) } },
})
const TILL = { object: { kind: 'Service', namespace: 'shop', name: 'till' } }
const APPS = { object: refOf(layer('apps')) }
const holds = ['shop_till__Service', '_cap_kyverno.io_ClusterPolicy']
const labels = { 'kustomize.toolkit.fluxcd.io/name': 'root', 'kustomize.toolkit.fluxcd.io/namespace': 'flux' }

function first(places, layers) {
  const live = new Map(layers.map((object) => [objectId(object), object]))
  return withPaths([{ places }], live, 'GitRepository/flux/repo')[0].places[0]
}

test.each([
  ['the failing layer, then the holder', TILL, [layer('base', { holds }), layer('apps')], ['apps', 'base']],
  ['the components too', TILL, [layer('apps', { components: ['../tls'] })], ['apps', 'tls']],
  ['only the holder of a policy', { policy: 'cap' }, [layer('base', { holds }), layer('apps')], ['base']],
  ['the layer that a label names', APPS, [layer('root'), layer('apps', { labels })], ['root']],
  ['no holder of a namesake', TILL, [layer('base', { holds: ['bank_till__Service', 'shop_till__Secret'] })], []],
  ['no holder in another cluster', TILL, [layer('base', { holds, kubeConfig: {} })], []],
  ['no holder here for a remote layer', TILL, [layer('base', { holds }), layer('apps', { kubeConfig: {} })], ['apps']],
  ['no layer of another source', TILL, [layer('apps', { sourceRef: { kind: 'GitRepository', name: 'other' } })], []],
])('gives the paths of %s', (_, place, layers, expected) => {
  expect(first([place, APPS], layers).builds).toEqual(expected.map((path) => ({ path, fromGit: true })))
})

test('a generated artifact is not the whole repository', () => {
  const generated = layer('apps', { sourceRef: { kind: 'ExternalArtifact', name: 'apps' } })
  expect(first([TILL, APPS], [generated]).builds).toEqual([{ path: 'apps', fromGit: false }])
})

test('gives a live Kustomization its own path', () => {
  expect(first([APPS], [layer('apps', { path: './apps/production' })]).path).toBe('./apps/production')
})
