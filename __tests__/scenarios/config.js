/** Values and variables: a change to them wakes nothing, and no status says which were read. */
import assert from 'node:assert/strict'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { chart, configMap, layer, release, source } from '../support/stage/manifests.js'
import { denies, holds, onMessage } from '../support/stage/webhooks.js'
import { endHeldPass, LOOKUPS, WITH_LOOKUPS, whileHeld, withoutConfigMaps } from './common.js'

const FROM_VARIABLES = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }] } }
const FROM_VALUES = { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }
const ROLES = { 'no right to look them up': withoutConfigMaps('read-write'), 'the right to look them up': WITH_LOOKUPS }

const variable = (name) => `$\{${name}}`
const variables = (message) => configMap('variables', message)
const values = (message) => ({ ...configMap('values'), data: { 'values.yaml': `message: ${message}\n` } })

/** Reads a ConfigMap's message the moment that the verdict is in. */
async function readAtVerdict(s, name) {
  await s.judge.result
  s.live = (await s.get(`ConfigMap/${name}`)).data.message
}

const isLive = (message) => (s) => assert.equal(s.live, message)

/** The parent `cluster` holds the variables of its child `apps`. */
async function withVariables(s, apps = [configMap('web', variable('message'))], spec = {}) {
  const child = layer('apps', { ...FROM_VARIABLES, ...spec })
  await s.deployed([layer('cluster')], { cluster: [variables('hello'), child], apps })
  await s.nextSecond()
  return (message) => s.push({ cluster: [variables(message), child] })
}

/** The child passes at the new revision while its parent is still applying. */
async function childGoesFirst(s, message, apps) {
  const change = await withVariables(s, apps)
  s.hold = holds('variables')
  await s.webhook((request) => s.hold(request) ?? onMessage('bad', denies())(request))
  await change(message)
}

async function releaseParent(s) {
  await s.until('the held pass', () => s.hold.reached)
  await s.isReady('apps')
  await endHeldPass()(s)
}

async function addCharts(s) {
  s.remote.charts.publish(chart('1.0.0'))
  await s.apply(source(s.remote.host, 'HelmRepository', { name: 'charts' }))
  await s.isReady('HelmRepository/charts')
}

export default [
  ...Object.entries(ROLES).flatMap(([how, roles]) => [
    {
      name: `a child that passed before its variables were applied passes again, with ${how}`,
      roles,
      arrange: (s) => childGoesFirst(s, 'changed'),
      during: (s) => releaseParent(s).then(() => readAtVerdict(s, 'web')),
      expect: passes(),
      verify: isLive('changed'),
    },
    {
      name: `variables that changed before the gate started are live at green, with ${how}`,
      roles,
      async arrange(s) {
        await childGoesFirst(s, 'changed')
        await s.fetch()
        await s.isReady('apps')
        s.hold.release()
        await s.settle()
      },
      during: (s) => readAtVerdict(s, 'web'),
      expect: passes(),
      verify: isLive('changed'),
    },
    {
      name: `values that change while an upgrade renders are live at green, with ${how}`,
      roles,
      // The release is stamped as deployed after the values have changed, as behind a chart that renders slowly.
      model: { workMs: ({ kind }) => (kind === 'HelmRelease' ? 2200 : 0) },
      async arrange(s) {
        await addCharts(s)
        await s.apply(values('hello'))
        const layers = [layer('apps'), layer('settings', { dependsOn: ['apps'] })]
        await s.deployed(layers, { apps: [release('web', FROM_VALUES)], settings: [values('hello')] })
        await s.push({
          apps: [release('web', { ...FROM_VALUES, values: { other: 1 } })],
          settings: [values('changed')],
        })
      },
      during: (s) => readAtVerdict(s, 'web'),
      expect: passes(),
      verify: isLive('changed'),
    },
    {
      name: `values that are mended during a bad upgrade are released after its rollback, with ${how}`,
      roles,
      async arrange(s) {
        await addCharts(s)
        const web = release('web', { ...FROM_VALUES, upgrade: { remediation: { remediateLastFailure: true } } })
        await s.deployed([layer('apps')], { apps: [values('hello'), web] })
        s.hold = holds('web')
        await s.webhook(onMessage('bad', s.hold))
        await s.push({ apps: [values('bad'), web] })
        await s.fetch()
        await s.isReady('apps')
        await s.request('HelmRelease/web')
        await s.until('the bad upgrade', () => s.hold.reached)
        await s.push({ apps: [values('mended'), web] })
      },
      async during(s) {
        await s.reaches('ConfigMap/values', 'the fix', ({ data }) => data['values.yaml'].includes('mended'))
        await whileHeld(s, s.hold)
        await s.nextSecond()
        s.hold.release({ deny: 'only the old values are bad' })
        await readAtVerdict(s, 'web')
      },
      expect: passes(),
      verify: isLive('mended'),
    },
  ]),
  {
    name: 'values are live at green though the Event of their change is dropped, and an older one is not',
    async arrange(s) {
      await addCharts(s)
      const web = release('web', FROM_VALUES)
      await s.deployed([layer('apps')], { apps: [values('hello'), web] })
      // Flux sends 25 Events about an object, and then one every five minutes.
      for (let count = 0; count < 25; count++) await s.reconcile('apps')
      await s.nextSecond()
      await s.push({ apps: [values('changed'), web] })
    },
    during: (s) => readAtVerdict(s, 'web'),
    expect: passes(),
    verify: isLive('changed'),
  },
  {
    name: 'a variable that breaks the child is red',
    arrange: (s) => childGoesFirst(s, 'bad'),
    during: releaseParent,
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2')),
  },
  {
    name: 'a variable that breaks a release is red',
    model: { workMs: ({ kind }) => (kind === 'HelmRelease' ? 200 : 0) },
    async arrange(s) {
      await addCharts(s)
      await childGoesFirst(s, 'bad', [release('web', { message: variable('message') })])
    },
    during: releaseParent,
    expect: fails('real', finding('reconcile-failed', 'HelmRelease/', 'at least 2')),
  },
  {
    name: 'variables that are made from variables are live at green',
    async arrange(s) {
      const fromDerived = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'derived' }] } }
      await s.push({ leaf: [configMap('web', variable('message'))] })
      await childGoesFirst(s, 'changed', [configMap('derived', variable('message')), layer('leaf', fromDerived)])
    },
    during: (s) => releaseParent(s).then(() => readAtVerdict(s, 'web')),
    expect: passes(),
    verify: isLive('changed'),
  },
  {
    name: 'a layer that applies its own variables passes again',
    async arrange(s) {
      const web = configMap('web', variable('message'))
      await s.apply(variables('hello'))
      await s.deployed([layer('apps', FROM_VARIABLES)], { apps: [variables('hello'), web] })
      await s.push({ apps: [variables('changed'), web] })
    },
    during: (s) => readAtVerdict(s, 'web'),
    expect: passes(),
    verify: isLive('changed'),
  },
  {
    name: 'variables whose layer the commit leaves alone cost no further pass',
    aboutTheGate: true,
    async arrange(s) {
      await withVariables(s)
      await s.push({ 'README.md': 'Words' })
    },
    expect: passes(),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 0),
  },
  ...Object.entries({ 'its Events': withoutConfigMaps('read-only'), 'their metadata': ['read-only', LOOKUPS] }).map(
    ([how, roles]) => ({
      name: `read-only: variables that have changed, by ${how}, are awaited until Flux's own pass`,
      roles,
      inputs: { 'request-reconcile': false },
      async arrange(s) {
        await childGoesFirst(s, 'changed')
        await s.fetch()
      },
      async during(s) {
        await releaseParent(s)
        await s.isReady('cluster')
        await s.undecided()
        await s.request('apps')
        await readAtVerdict(s, 'web')
      },
      expect: passes(),
      verify: isLive('changed'),
    }),
  ),
  {
    name: 'read-only: variables that have not changed hold nothing up, though their layer has',
    roles: 'read-only',
    inputs: { 'request-reconcile': false },
    async arrange(s) {
      await withVariables(s)
      await s.push({ cluster: [variables('hello'), layer('apps', FROM_VARIABLES), configMap('other')] })
      await s.fetch()
      await s.settle()
    },
    expect: passes(),
  },
]
