/** The verdict is the same however late the gate starts, and is about this deploy alone. */
import assert from 'node:assert/strict'
import { finding, passes } from '../../support/stage/expectations.js'
import { configMap, deployment, role } from '../../support/stage/manifests.js'
import { hangs } from '../../support/stage/webhooks.js'
import {
  all,
  broken,
  changesAre,
  expireEvents,
  fluxFirst,
  helmUpgrade,
  isComplete,
  mayBeIncomplete,
  probed,
  running,
  SHORT_WINDOW,
  upgrade,
  web,
  withPods,
} from './common.js'

const MISSING = { pull: 'not-found' }
const SUPERSEDED = [finding('superseded')]
const other = (version, spec) => probed(deployment)('other', version, spec)

const STARTS = {
  'before Flux': () => {},
  'after Flux': fluxFirst,
  async 'after the Events have expired'(s) {
    await fluxFirst(s)
    await s.reconcile('apps')
    await expireEvents(s)
  },
}

/** `web` was deployed with a missing image, beside a healthy `other`. */
async function brokenBefore(s) {
  s.image('web:1', MISSING)
  await running(s, [other('1')])
  await s.push({ apps: [web('1'), other('1')] })
  await fluxFirst(s)
  await s.podShows('web', 'ImagePullBackOff')
  await s.nextSecond()
}

const atEachStart = ({ name, arrange, ...row }) =>
  Object.entries(STARTS).map(([when, start]) => ({
    ...row,
    name: `${name}, started ${when}`,
    async arrange(s) {
      await arrange(s)
      await start(s)
    },
  }))

export default withPods([
  ...[
    {
      name: 'a missing image is red',
      shallow: true,
      arrange: upgrade(MISSING),
      expect: broken(['was not found']),
      verify: changesAre('changed Deployment/web 1>2'),
    },
    {
      name: 'a missing image is red with no history',
      flux: '2.6',
      arrange: upgrade(MISSING),
      expect: broken(['was not found']),
    },
    {
      name: "a release's missing image is red",
      arrange: helmUpgrade(MISSING, { upgrade: { disableWait: true } }),
      expect: broken(['was not found']),
      verify: changesAre('changed HelmRelease/web 1.0.0>2.0.0', 'changed Deployment/web 1.0.0>2.0.0'),
    },
    {
      name: 'a revert to an image that has gone is red',
      async arrange(s) {
        await upgrade({})(s)
        await fluxFirst(s)
        await s.rolledOut('Deployment/web')
        await s.nextSecond()
        s.image('web:1', MISSING)
        await s.push({ apps: [web('1')] })
      },
      expect: broken(['web:1 was not found']),
      verify: changesAre('changed Deployment/web 2>1'),
    },
    {
      name: 'a missing image is red when its Event repeats that of the deploy before',
      async arrange(s) {
        await upgrade({})(s)
        await fluxFirst(s)
        await s.rolledOut('Deployment/web')
        await s.nextSecond()
        s.image('web:3', MISSING)
        await s.push({ apps: [web('3')] })
      },
      expect: broken(['web:3 was not found']),
    },
    {
      name: 'what was broken before and is not touched is not red',
      async arrange(s) {
        await brokenBefore(s)
        await s.push({ apps: [web('1'), other('2')] })
      },
      expect: passes(),
      verify: changesAre('changed Deployment/other 1>2'),
    },
    {
      name: 'a commit that changes nothing says so, and reads no workload',
      async arrange(s) {
        await brokenBefore(s)
        await s.push({ 'README.md': 'Hello' })
      },
      expect: passes(),
      verify: all(changesAre(), isComplete, ({ proxy }) =>
        assert.deepEqual(proxy.matching({ resource: 'deployments' }), []),
      ),
    },
    {
      name: 'a release that was broken before and is not touched is not red',
      async arrange(s) {
        await helmUpgrade(MISSING, { upgrade: { disableWait: true } })(s)
        await fluxFirst(s)
        await s.nextSecond()
        await s.push({ 'apps/extra.yaml': JSON.stringify(configMap('extra', 'hello', { namespace: s.namespace })) })
      },
      expect: passes(),
    },
  ].flatMap(atEachStart),
  ...['after Flux', 'after the Events have expired'].map((when) => ({
    name: `a broken commit under a later one is red, started ${when}`,
    async arrange(s) {
      await upgrade(MISSING)(s)
      await fluxFirst(s)
      await s.nextSecond()
      await s.commit({ 'README.md': 'Hello' })
      await STARTS[when](s)
    },
    expect: broken(['was not found'], 'real', { notices: SUPERSEDED }),
  })),
  {
    name: 'a broken commit that is reverted during its rollout is superseded',
    aboutTheGate: true,
    arrange: upgrade({ exit: 1 }),
    async during(s) {
      await s.podShows('web', 'CrashLoopBackOff')
      await s.undecided()
      await s.commit({ apps: [web('1')] })
      await s.fetch()
    },
    expect: passes({ notices: SUPERSEDED }),
    verify: (_s, { outputs }) => assert.equal(outputs.superseded, 'true'),
  },
  {
    name: 'a list made without Events says that it may be incomplete',
    async arrange(s) {
      await running(s, [web('1'), configMap('settings')])
      await s.push({ apps: [web('2'), configMap('settings', 'changed')] })
      await STARTS['after the Events have expired'](s)
    },
    expect: passes(),
    verify: all(changesAre('changed Deployment/web 1>2', 'changed ConfigMap/settings'), mayBeIncomplete(/Deletes by/)),
  },
  {
    name: 'a workload that is touched while it is down is red, and was already failing',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await brokenBefore(s)
      await s.push({ apps: [web('1', { metadata: { labels: { team: 'shop' } } }), other('1')] })
    },
    expect: broken(['already failing']),
    verify: changesAre('changed Deployment/web'),
  },
  {
    name: 'a progress deadline that passed before the change is not held against it',
    async arrange(s) {
      await upgrade({ readyMs: Infinity }, { progressDeadlineSeconds: 2 })(s)
      await fluxFirst(s)
      await s.reaches('Deployment/web', 'its deadline', ({ status }) =>
        status.conditions.some(({ reason }) => reason === 'ProgressDeadlineExceeded'),
      )
      await s.nextSecond()
      await s.push({ apps: [web('2', { progressDeadlineSeconds: 600 })] })
    },
    async during(s) {
      await s.reaches('Deployment/web', 'the change', ({ spec }) => spec.progressDeadlineSeconds === 600)
      await s.undecided()
      s.image('web:2')
    },
    expect: passes(),
  },
  {
    name: 'a workload that only a retry applies is judged, though no Event says so',
    aboutTheGate: true,
    async arrange(s) {
      await upgrade(MISSING)(s)
      await s.webhook(hangs('web', { times: 1 }), { resources: ['deployments'] })
    },
    roles: [
      role(
        {
          apiGroups: ['apps', 'batch', ...['kustomize', 'helm', 'source'].map((it) => `${it}.toolkit.fluxcd.io`)],
          resources: ['*'],
          verbs: ['get', 'list', 'watch', 'patch'],
        },
        { apiGroups: [''], resources: ['pods'], verbs: ['list', 'watch'] },
      ),
    ],
    inputs: { checks: 'reconcile, rollout' },
    expect: broken(['was not found'], 'real', { retries: 1, warnings: [finding('recovered')] }),
  },
  {
    name: 'a change that replaces no pod is not failed by one sick pod among the healthy',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await running(s, [web('1')])
      const [{ metadata: healthy }] = await s.podsOf('web')
      s.image('web:1', ({ metadata }) => (metadata.name === healthy.name ? {} : { exit: 1 }))
      await s.push({ apps: [web('1', { replicas: 2 })] })
      await fluxFirst(s)
      await s.podShows('web', 'CrashLoopBackOff')
      await s.nextSecond()
      await s.push({ apps: [web('1', { replicas: 2, metadata: { labels: { team: 'shop' } } })] })
    },
    expect: passes({ warnings: [finding('rollout-degraded', 'crashed')] }),
  },
])
