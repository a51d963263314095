import { expect, test } from 'vitest'
import { conditionsState } from '../../src/workloads/conditions.ts'
import { gatewayState } from '../../src/workloads/gateway.ts'
import { ruleOf } from '../../src/workloads/index.ts'
import { routeState } from '../../src/workloads/route.ts'
import { around, gist } from './objects.js'

const metadata = { name: 'web', namespace: 'shop', generation: 2 }
const is = (type, status, reason = 'Some', observedGeneration = 2) => ({ type, status, reason, observedGeneration })
const ACCEPTED = is('Accepted', 'True')

test.each([
  ['Ready', { conditions: [is('Ready', 'True')] }, {}, 'ready'],
  ['Available', { conditions: [is('Available', 'False')] }, {}, 'recoverable object-not-ready'],
  ['Ready at an earlier spec', { conditions: [is('Ready', 'True', 'Some', 1)] }, {}, 'pending'],
  ['behind, by its status', { observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] }, {}, 'pending'],
  [
    'failing, with its status behind',
    { observedGeneration: 1, conditions: [is('Ready', 'False')] },
    {},
    'recoverable object-not-ready',
  ],
  ['on its way', { conditions: [is('Ready', 'False', 'Creating')] }, {}, 'slow object-not-ready'],
  ['reconciling', { conditions: [is('Ready', 'True'), is('Reconciling', 'True')] }, {}, 'slow object-not-ready'],
  ['stalled', { conditions: [is('Stalled', 'True')] }, {}, 'permanent object-stalled'],
  ['yet to get a status', undefined, { hasStatus: true }, 'pending'],
  ['long without one', undefined, { hasStatus: true, seconds: 6 }, 'ready'],
  ['of a kind with none', undefined, {}, 'ready'],
  ['of a kind with conditions of another shape', { conditions: { a: 1 }, observedGeneration: 'ab12' }, {}, 'ready'],
])('an object that is %s', (_name, status, seen, wanted) => {
  expect(gist(conditionsState({ metadata, status }, around(seen)))).toBe(wanted)
})

const from = (parentRef, ...conditions) => ({ parentRef, conditions })
const PUBLIC = { name: 'public' }
const HTTP = { ...PUBLIC, sectionName: 'http' }
const HTTPS = { ...PUBLIC, sectionName: 'https' }
const REFUSED = is('Accepted', 'False', 'NoMatchingListenerHostname')

test.each([
  [
    'accepted',
    [PUBLIC],
    [from({ ...PUBLIC, kind: 'Gateway', namespace: 'shop' }, ACCEPTED, is('ResolvedRefs', 'True'))],
    'ready',
  ],
  ['unanswered', [PUBLIC], [], 'pending'],
  ['accepted at an earlier spec', [PUBLIC], [from(PUBLIC, is('Accepted', 'True', 'Some', 1))], 'pending'],
  ['accepted by one parent of two', [PUBLIC, { name: 'inner' }], [from(PUBLIC, ACCEPTED)], 'pending'],
  [
    'accepted by another listener',
    [{ ...PUBLIC, sectionName: 'a' }],
    [from({ ...PUBLIC, sectionName: 'b' }, ACCEPTED)],
    'pending',
  ],
  [
    'refused by a former parent',
    [PUBLIC],
    [from(PUBLIC, ACCEPTED), from({ name: 'old' }, is('Accepted', 'False'))],
    'ready',
  ],
  [
    'refused',
    [PUBLIC],
    [from(PUBLIC, is('Accepted', 'False', 'NotAllowedByListeners'))],
    'recoverable route-not-accepted',
  ],
  [
    'without its backend',
    [PUBLIC],
    [from(PUBLIC, ACCEPTED, is('ResolvedRefs', 'False'))],
    'recoverable reference-unresolved',
  ],
  ['resolved at an earlier spec', [PUBLIC], [from(PUBLIC, ACCEPTED, is('ResolvedRefs', 'True', 'Some', 1))], 'pending'],
  ['accepted by a listener that it does not name', [PUBLIC], [from(HTTP, ACCEPTED)], 'ready'],
  ['accepted on a port that it does not name', [PUBLIC], [from({ ...PUBLIC, port: 80 }, ACCEPTED)], 'ready'],
  ['accepted by one listener of two', [PUBLIC], [from(HTTP, REFUSED), from(HTTPS, ACCEPTED)], 'ready'],
  [
    'refused by every listener',
    [PUBLIC],
    [from(HTTP, REFUSED), from(HTTPS, REFUSED)],
    'recoverable route-not-accepted',
  ],
  [
    'refused by one of the two listeners that it names',
    [HTTP, HTTPS],
    [from(HTTP, REFUSED), from(HTTPS, ACCEPTED)],
    'recoverable route-not-accepted',
  ],
  ['without parents', undefined, [], 'ready'],
])('a route that is %s', (_name, parentRefs, parents, wanted) => {
  expect(gist(routeState({ metadata, spec: { parentRefs }, status: { parents } }))).toBe(wanted)
})

test.each([
  ['programmed', { conditions: [ACCEPTED, is('Programmed', 'True')] }, 'ready'],
  ['only accepted', { conditions: [ACCEPTED] }, 'pending'],
  [
    'waiting for an address',
    { conditions: [ACCEPTED, is('Programmed', 'False', 'AddressNotAssigned')] },
    'slow object-not-ready',
  ],
  [
    'without the certificate of a listener',
    {
      conditions: [ACCEPTED, is('Programmed', 'True')],
      listeners: [{ name: 'https', conditions: [is('ResolvedRefs', 'False')] }],
    },
    'recoverable reference-unresolved',
  ],
])('a Gateway that is %s', (_name, status, wanted) => {
  expect(gist(gatewayState({ metadata, status }))).toBe(wanted)
})

test.each([
  ['apps', 'Deployment', true],
  ['cert-manager.io', 'Certificate', true],
  ['cluster.x-k8s.io', 'Cluster', true],
  ['', 'Secret', false],
  ['batch', 'CronJob', false],
  ['rbac.authorization.k8s.io', 'Role', false],
  ['helm.toolkit.fluxcd.io', 'HelmRelease', false],
])('%s %s has a rule: %s', (group, kind, wanted) => {
  expect(ruleOf({ group, kind }) !== undefined).toBe(wanted)
})
