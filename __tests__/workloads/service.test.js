import { expect, test } from 'vitest'
import { assessed, deployed, object, podTemplate, writtenBy } from './cluster.js'
import { at, CRASHING, gist, STARTING } from './objects.js'

const HTTP = { name: 'http', containerPort: 8080 }
const METRICS = { name: 'metrics', containerPort: 9090 }
const CHART = { 'helm.sh/chart': 'web-2.0.0' }
const LOST = 'recoverable endpoints-lost'
const WARNED = 'ready, reference-missing'

const template = (app = 'web', ports = [HTTP]) => podTemplate({ labels: { app }, ports })
const WEB = deployed(template())

/** A Service with its slice, which was last written at `written`. */
function service(app, { name = 'web', targets = ['http'], written = 1, labels, metadata, spec, slice } = {}) {
  const ports = targets.map((targetPort) => ({ port: 80, targetPort }))
  return [
    object('Service', name, { labels, metadata, spec: { selector: app && { app }, ports, ...spec } }),
    object('EndpointSlice', name, {
      labels: { 'kubernetes.io/service-name': name },
      metadata: { managedFields: [writtenBy('kube-controller-manager', written)] },
      ...slice,
    }),
  ]
}
const STILL_SERVING = { written: -600, slice: { ports: [{}], endpoints: [{ conditions: { ready: true } }] } }

test.each([
  ['still selects its pods', [service('web'), WEB], 'ready'],
  ['has a typo in its selector', [service('wbe'), WEB], LOST],
  ['has one, before its slice has caught up', [service('wbe', STILL_SERVING), WEB], LOST],
  ['has one, and labels', [service('wbe', { labels: CHART }), WEB], LOST],
  [
    'has one, and another name than its workload',
    [service('wbe', { labels: CHART }), deployed(template(), { name: 'shop' })],
    LOST,
  ],
  ['names a port that its pods lack', [service('web', { targets: ['https'] }), WEB], LOST],
  ['names one such port of two', [service('web', { targets: ['http', 'metrics'] }), WEB], WARNED],
  ['gives a port by a number that no pod declares', [service('web', { targets: [81] }), WEB], 'ready'],
  ['had no endpoints before either', [service('wbe', { written: -600 }), WEB], 'ready'],
  ['never had pods, and has a new chart label', [service('etcd', { labels: CHART })], 'ready'],
  [
    'never had pods, beside a workload that another Service reaches',
    [
      service('ghost', { labels: CHART }),
      service('shop', { name: 'shop' }),
      deployed(template('shop'), { name: 'shop' }),
    ],
    WARNED,
  ],
  ['has no selector', [service(undefined), WEB], 'ready'],
  ['has become an ExternalName', [service('wbe', { spec: { type: 'ExternalName' } }), WEB], 'ready'],
  ['selects a workload that has no replicas', [service('web'), deployed(template(), { replicas: 0 })], 'ready'],
  ['selects pods that were crashing already', [service('web'), deployed(template(), { status: CRASHING })], 'ready'],
  [
    'is switched from running pods to crashing ones',
    [
      service('green'),
      deployed(template('blue'), { name: 'web-blue' }),
      deployed(template('green'), { name: 'web-green', status: CRASHING }),
    ],
    LOST,
  ],
  [
    'publishes pods that are not Ready',
    [
      service('green', { spec: { publishNotReadyAddresses: true } }),
      WEB,
      deployed(template('green'), { name: 'green', status: STARTING }),
    ],
    'ready',
  ],
])('a changed Service that %s', (_name, objects, wanted) => {
  expect(gist(assessed('changed Service/web', objects.flat()).state)).toBe(wanted)
})

test.each([
  [
    'removes its workload',
    ['deleted Deployment/web'],
    [service('web'), deployed(template('worker'), { name: 'worker' })],
  ],
  [
    'brings its new pods',
    ['changed Deployment/web'],
    [service('v2'), deployed(template('v2'), { before: template(), status: STARTING })],
  ],
])('a changed Service is no fault when the deploy %s', (_name, changes, objects) => {
  expect(gist(assessed(['changed Service/web', ...changes], objects.flat()).state)).toBe('ready')
})

const from = (next, more) => deployed(next, { before: template('web', [HTTP, METRICS]), ...more })

test.each([
  ['changes the label that a Service selects', [from(template('shop')), service('web')], LOST],
  ['does so while its old pods still serve', [from(template('shop')), service('web', STILL_SERVING)], LOST],
  [
    'does so, and its new pods are not Ready yet',
    [from(template('shop'), { status: STARTING }), service('web')],
    'slow probe-failing',
  ],
  ['does so together with the Service', [from(template('shop')), service('shop')], 'ready'],
  [
    'does so, and another workload still serves',
    [from(template('shop')), service('web'), deployed(template(), { name: 'other' })],
    'ready',
  ],
  ['does so, and had no pods before', [from(template('shop')), service('web', { written: -600 })], 'ready'],
  [
    'does so beside a new Service',
    [from(template('shop')), service('web', { metadata: { creationTimestamp: at(0) } })],
    'ready',
  ],
  ["renames the Service's only port", [from(template('web', [{ ...HTTP, name: 'web' }])), service('web')], LOST],
  ['drops one port of two', [from(template()), service('web', { targets: ['http', 'metrics'] })], WARNED],
  ['drops a port that no Service names', [from(template()), service('web')], 'ready'],
  ['is made anew with other labels', [deployed(template('shop'), { isNew: true }), service('web')], LOST],
  [
    'is new beside a Service that never had pods',
    [deployed(template('shop'), { isNew: true }), service('web', { written: -600 })],
    'ready',
  ],
  ['is scaled to zero', [deployed(template(), { replicas: 0 }), service('web')], 'ready'],
])('a workload that %s', (_name, objects, wanted) => {
  expect(gist(assessed('changed Deployment/web', objects.flat()).state)).toBe(wanted)
})

test('a green waits for the Services, unless no label or port has gone', () => {
  const phaseOf = (next) => assessed('changed Deployment/web', from(next), { unread: { Service: 'loading' } }).phase
  expect([phaseOf(template('shop')), phaseOf(template('web', [METRICS, HTTP]))]).toEqual(['reading', 'assessed'])
})

test('Services that may not be read are named as unchecked', () => {
  const { state } = assessed('changed Deployment/web', from(template('shop')), { unread: { Service: 'refused' } })
  expect(state).toMatchObject({ ready: true, unchecked: [{ request: { resource: 'Service' } }] })
})

const INGRESS = object('Ingress', 'shop', { spec: { defaultBackend: { service: { name: 'web' } } } })

test.each([
  [['created Ingress/shop'], [INGRESS], WARNED],
  [['created Ingress/shop'], [INGRESS, ...service('web')], 'ready'],
  [['deleted Service/web'], [INGRESS], WARNED],
  [['deleted Service/other'], [INGRESS], 'ready'],
  [['deleted Service/web', 'changed Ingress/shop'], [INGRESS], 'ready'],
])('the Service of an Ingress, after %s', (changes, objects, wanted) => {
  expect(gist(assessed(changes, objects).state)).toBe(wanted)
})
