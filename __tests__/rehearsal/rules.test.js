import { expect, test } from 'vitest'
import { staleEntries } from '../../src/rehearsal/build/stale.ts'
import { standInFor } from '../../src/rehearsal/build/stand-ins.ts'
import { alteredImmutableField } from '../../src/rehearsal/compare/immutable-fields.ts'
import { claimsScaledAway } from '../../src/rehearsal/compare/stateful-sets.ts'
import { mergePatch } from '../../src/rehearsal/try/helm-writes.ts'
import { claim, service } from '../rehearsals/common.js'
import { deployment, job, statefulSet } from '../support/stage/manifests.js'

const idOf = (name) => `shop_${name.replace(/\$(\w)/, (_all, variable) => standInFor(variable))}__PersistentVolumeClaim`
const build = (names) => names && new Map(names.split(' ').map((name) => [idOf(name), {}]))

test.each([
  // The inventory, the build of the base, the build of the change, and what is stale.
  ['a b', 'a b', 'a', ['b']],
  ['a unseen', 'a', 'a', []],
  ['acme orders', '$A orders', '$A', ['orders']],
  ['acme orders', '$A orders', 'orders', ['acme']],
  ['acme unseen', '$A', '$A', []],
  ['acme globex', '$A $B', '$A', ['acme one-of', 'globex one-of']],
  ['acme acme-logs', '$A $A-logs', '$A $A-logs', []],
  ['acme-logs acme', undefined, '$A $A-logs', []],
  ['acme acme-logs', '$A $A-logs', '$A-logs', ['acme']],
  ['acme acme-logs', '$A $A-logs', '$A', ['acme-logs']],
  ['acme orders', undefined, '$A', ['acme one-of', 'orders one-of']],
  ['acme', 'acme', '$A', ['acme maybe-kept']],
])('of %s, built as %s and then as %s, %j are stale', (inventory, base, next, stale) => {
  const found = staleEntries(inventory.split(' ').map(idOf), build(next), build(base))
  expect(found.map(({ id, doubt }) => [id.split('_')[1], doubt].join(' ').trim()).sort()).toEqual(stale)
})

const templates = (metadata, spec) => ({ volumeClaimTemplates: [{ metadata: { name: 'data', ...metadata }, spec }] })

test.each([
  ['an image', deployment('web'), deployment('web', '2'), undefined],
  ['a selector', deployment('web'), deployment('web', '1', { selector: { matchLabels: { a: 'b' } } }), 'spec.selector'],
  ["a Job's image", job('seed'), job('seed', '2'), 'spec.template'],
  ['a Job that removes itself', job('seed', '1', { ttlSecondsAfterFinished: 0 }), job('seed', '2'), undefined],
  [
    'a default that is spelt out',
    statefulSet('db'),
    statefulSet('db', '1', { podManagementPolicy: 'OrderedReady' }),
    undefined,
  ],
  [
    'a policy',
    statefulSet('db'),
    statefulSet('db', '1', { podManagementPolicy: 'Parallel' }),
    'spec.podManagementPolicy',
  ],
  [
    "a claim template's labels",
    statefulSet('db', '1', templates({}, {})),
    statefulSet('db', '1', templates({ labels: { a: 'b' } }, {})),
    'spec.volumeClaimTemplates',
  ],
  [
    "a claim template's defaults",
    statefulSet('db', '1', templates({}, {})),
    statefulSet('db', '1', templates({ labels: null }, { volumeMode: 'Filesystem' })),
    undefined,
  ],
  [
    'a storage class',
    claim('a', {}, { storageClassName: 'slow' }),
    claim('a', {}, { storageClassName: 'fast' }),
    'spec.storageClassName',
  ],
  ['a class that may be the default', claim('a'), claim('a', {}, { storageClassName: 'fast' }), undefined],
  [
    'a class from a Secret',
    claim('a', {}, { storageClassName: 'slow' }),
    claim('a', {}, { storageClassName: standInFor('A') }),
    undefined,
  ],
  [
    'a claim that shrinks',
    claim('a'),
    claim('a', {}, { resources: { requests: { storage: '0.5Gi' } } }),
    'spec.resources.requests.storage',
  ],
  ['a claim that grows', claim('a'), claim('a', {}, { resources: { requests: { storage: '2Gi' } } }), undefined],
  ['a cluster IP', service('web', { clusterIP: '10.0.0.1' }), service('web', { clusterIP: 'None' }), 'spec.clusterIP'],
])('the immutable field in a change of %s', (_what, before, after, field) => {
  expect(alteredImmutableField(before, after)?.join('.')).toBe(field)
})

test.each([
  [
    { a: 1, b: { c: 1, d: 2 } },
    { a: 1, b: { c: 2 } },
    { a: 1, b: { c: 2, d: null } },
  ],
  [{ list: [{ a: 1 }, { b: 1 }] }, { list: [{ a: 1 }] }, { list: [{ a: 1 }] }],
  [{ a: true }, { a: false }, { a: false }],
  [undefined, { a: 1 }, { a: 1 }],
])('the merge patch from %j to %j', (before, after, patch) => {
  expect(mergePatch(before, after)).toEqual(patch)
})

test.each([
  [{ replicas: 3 }, { replicas: 1 }, [1, 2]],
  [{ replicas: 1 }, { replicas: 3 }, []],
  [{ replicas: 150 }, { replicas: 149 }, [149]],
  [{ replicas: 2 }, { replicas: 2, ordinals: { start: 1 } }, [0]],
  [{ replicas: 2 }, { replicas: 2, ordinals: { start: 5 } }, [0, 1]],
  [{ replicas: 2 }, { replicas: 'unknown', ordinals: { start: 5 } }, []],
  [{ replicas: 2 }, {}, []],
])('a StatefulSet that goes from %j to %j loses the claims %j', (before, after, ordinals) => {
  const statefulSet = (spec) => ({
    metadata: { name: 'db' },
    spec: {
      volumeClaimTemplates: [{ metadata: { name: 'data' } }],
      persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
      ...spec,
    },
  })
  const lost = claimsScaledAway({ namespace: 'shop' }, statefulSet(before), statefulSet(after))
  expect(lost.map(({ name }) => name)).toEqual(ordinals.map((it) => `data-db-${it}`))
})
