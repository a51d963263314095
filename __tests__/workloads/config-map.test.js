import { expect, test } from 'vitest'
import { assessed, deployed, podTemplate } from './cluster.js'
import { gist } from './objects.js'

const reads = (name, optional) => podTemplate({ envFrom: [{ configMapRef: { name, optional } }] })
const mounts = (subPath) =>
  podTemplate({
    volumeMounts: [{ name: 'files', subPath }],
    pod: { volumes: [{ name: 'files', configMap: { name: 'settings' } }] },
  })

test.each([
  ['read it into their environment', deployed(reads('settings'), { replicas: 2 }), ['Deployment/shop/web']],
  ['mount one file of it', deployed(mounts('app.conf')), ['Deployment/shop/web']],
  ['mount it whole, which the kubelet refreshes', deployed(mounts()), undefined],
  ['read another', deployed(reads('other')), undefined],
  ['were restarted', deployed(reads('settings'), { before: podTemplate() }), undefined],
])('a changed ConfigMap whose pods %s', (_name, objects, wanted) => {
  expect(assessed('changed ConfigMap/settings', objects).change.notRestarted).toEqual(wanted)
})

const OLD_POD = deployed(reads('settings')).at(-1)

test.each([
  ['running pods need', deployed(reads('settings')), 'ready, reference-missing'],
  ['running pods mount', deployed(mounts()), 'ready, reference-missing'],
  ['is optional', deployed(reads('settings', true)), 'ready'],
  [
    'only pods that are being replaced need',
    [...deployed(reads('settings-2'), { before: reads('settings') }), OLD_POD],
    'ready',
  ],
  ['only the pods of a deleted workload need', [OLD_POD], 'ready'],
])('a deleted ConfigMap that %s', (_name, objects, wanted) => {
  expect(gist(assessed('deleted ConfigMap/settings', objects).state)).toBe(wanted)
})

test('a deleted Secret is not taken for the ConfigMap of its name', () => {
  const stateOf = (template) => gist(assessed('deleted Secret/settings', deployed(template)).state)
  expect(stateOf(reads('settings'))).toBe('ready')
  expect(stateOf(podTemplate({ envFrom: [{ secretRef: { name: 'settings' } }] }))).toBe('ready, reference-missing')
})
