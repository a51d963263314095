import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { idOf } from '../../src/findings.ts'
import {
  failedObject,
  pruneFailures,
  refusedBy,
  unhealthyObjects,
  unprunedObjects,
} from '../../src/flux/failure-message.ts'
import { call, denial, helm } from './failure-forms.js'

const SEEDED = { seed: 20260726, numRuns: 500 }
const till = { kind: 'Service', namespace: 'shop', name: 'till' }
const word = fc.stringMatching(/^[a-z][a-z0-9-]{0,12}$/)
const object = fc.oneof(
  fc.record({ kind: fc.constantFrom('Service', 'HTTPRoute', 'Role'), namespace: word, name: word }),
  fc.record({ kind: fc.constant('ClusterRole'), name: fc.constantFrom('system:view', 'a b', 'view_all') }),
  fc.record({ kind: fc.constant('CustomResourceDefinition'), name: word.map((name) => `${name}.acme.test`) }),
)

describe('pruneFailures', () => {
  test.each([
    ['another message', 'Service/shop/till dry-run failed: no', []],
    ['a failed query', 'delete failed, errors: Service/shop/till query failed: gone;', [[till, 'gone']]],
    [
      'an aggregated event',
      '(combined from similar events): delete failed, errors: Service/shop/till delete failed: no;',
      [[till, 'no']],
    ],
    [
      'a garbled percent sign',
      'delete failed, errors: Service/shop/till delete failed: 5%!o(MISSING)ver;',
      [[till, '5%over']],
    ],
    [
      'a list cut inside a name',
      'delete failed, errors: Service/shop/till delete failed: no;Service/shop/ti',
      [[till, 'no']],
    ],
    [
      'an entry inside quotes',
      'delete failed, errors: Service/shop/till delete failed: bad "x;Pod/a/b delete failed: y" value;',
      [[till, 'bad "x;Pod/a/b delete failed: y" value']],
    ],
  ])('reads %s', (_, message, expected) => {
    expect(pruneFailures(message).map(({ object, error }) => [object, error])).toEqual(expected)
  })

  test('gives back any list that Flux can write', () => {
    const error = fc
      .array(fc.constantFrom('no', '; please retry', '\nrule: x', " can't", ' "a;b"', ' Pod/a/b', ';x'), {
        maxLength: 5,
      })
      .map((parts) => `refused${parts.join('')}`)
    fc.assert(
      fc.property(fc.array(fc.record({ object, error }), { minLength: 1 }), (entries) => {
        const list = entries.map((entry) => `${idOf(entry.object)} delete failed: ${entry.error};`)
        expect(pruneFailures(`delete failed, errors: ${list.join('')}`)).toEqual(entries)
      }),
      SEEDED,
    )
  })
})

test('unprunedObjects reads what a deleted layer left behind', () => {
  expect(unprunedObjects('unable to prune objects: \nService/shop/till\nNamespace/shop')).toEqual([
    till,
    { kind: 'Namespace', name: 'shop' },
  ])
  expect(unprunedObjects('Service/shop/till')).toEqual([])
})

describe('unhealthyObjects', () => {
  test('gives back any list that Flux can write', () => {
    const entry = fc.record({ object, status: fc.constantFrom('InProgress', 'Failed', 'NotFound') })
    const head = fc.constantFrom('timeout waiting for', 'failed early due to stalled resources')
    fc.assert(
      fc.property(head, fc.array(entry, { minLength: 1 }), (why, entries) => {
        const list = entries.map(({ object, status }) => `${idOf(object)} status: '${status}'`)
        expect(unhealthyObjects(`health check failed after 1m0s: ${why}: [${list.join(', ')}]`)).toEqual(entries)
      }),
      SEEDED,
    )
  })

  test('reads an object of no known status, and nothing in another message', () => {
    const message = "timeout waiting for: [can't determine status for Service/shop/till]"
    expect(unhealthyObjects(message)).toEqual([{ object: till, status: 'Unknown' }])
    expect(unhealthyObjects("Service/shop/till status: 'Failed'")).toEqual([])
  })
})

test.each([
  ['Service/shop/till dry-run failed (Invalid): Service "other" is invalid', till],
  ['Service/shop/till apply failed: no\nNamespace/shop created', till],
  ['Namespace/shop dry-run failed: no', { kind: 'Namespace', name: 'shop' }],
  [helm('cannot patch "till" with kind Service: no').message, { kind: 'Service', name: 'till' }],
  [helm('server-side apply failed for object shop/till /v1, Kind=Service: no').message, { ...till, group: '' }],
  [helm('Deployment.apps "till" is invalid: no').message, { group: 'apps', kind: 'Deployment', name: 'till' }],
  [helm('context deadline exceeded').message, undefined],
])('failedObject of %j', (message, expected) => {
  expect(failedObject(message)).toEqual(expected)
})

test.each([
  [denial('no'), { policies: [], webhook: 'guard.acme.test' }],
  [
    denial(
      '\n\nresource Service/shop/till was blocked due to the following policies \n\ncap:\n  rule: no\nowner:\n  rule: no\n',
    ),
    { policies: ['cap', 'owner'], webhook: 'guard.acme.test' },
  ],
  [
    'admission webhook "vpol.validate.kyverno.svc-fail" denied the request: Policy cap failed: no',
    { policies: ['cap'], webhook: 'vpol.validate.kyverno.svc-fail' },
  ],
  [
    'admission webhook "validation.gatekeeper.sh" denied the request: [cap] no\n[cap] never\n[owner] no',
    { policies: ['cap', 'owner'], webhook: 'validation.gatekeeper.sh' },
  ],
  [
    `services "till" is forbidden: ValidatingAdmissionPolicy 'cap' with binding 'all' denied request: no`,
    { policies: ['cap'] },
  ],
  [call('context deadline exceeded'), { policies: [] }],
])('refusedBy of %j', (message, expected) => {
  expect(refusedBy(message)).toEqual(expected)
})
