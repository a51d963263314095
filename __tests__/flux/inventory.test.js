import { expect, test } from 'vitest'
import { findInInventory, inventoryId, parseInventoryId } from '../../src/flux/inventory.ts'
import { isExemptFromPrune } from '../../src/flux/ownership.ts'

const RBAC = 'rbac.authorization.k8s.io'

test.each([
  ['web_config__ConfigMap', { namespace: 'web', name: 'config', group: '', kind: 'ConfigMap' }],
  ['_web__Namespace', { name: 'web', group: '', kind: 'Namespace' }],
  [`_system__my_role_${RBAC}_ClusterRole`, { name: 'system:my_role', group: RBAC, kind: 'ClusterRole' }],
  ['web_a__b_example.com_Thing', { namespace: 'web', name: 'a__b', group: 'example.com', kind: 'Thing' }],
])('%s', (id, object) => {
  expect(parseInventoryId(id)).toEqual(object)
  expect(inventoryId(object)).toBe(id)
})

test.each([
  [{ kind: 'Gateway', namespace: 'web', name: 'edge' }, 'networking.istio.io'],
  [{ kind: 'Gateway', namespace: 'web', name: 'edge', group: 'gateway.networking.k8s.io' }, undefined],
  [{ kind: 'Gateway', namespace: 'other', name: 'edge' }, undefined],
])('finds the group of %j', (wanted, group) => {
  const layer = { status: { inventory: { entries: [{ id: 'web_edge_networking.istio.io_Gateway' }] } } }
  expect(findInInventory(layer, wanted)?.group).toBe(group)
})

test.each([
  [{ annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'Disabled' } }, true],
  [{ labels: { 'kustomize.toolkit.fluxcd.io/reconcile': 'disabled' } }, true],
  [{ annotations: { 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' } }, true],
  [{ annotations: { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' } }, false],
  [{}, false],
])('Flux leaves %j alone: %s', (metadata, expected) => {
  expect(isExemptFromPrune(metadata)).toBe(expected)
})
