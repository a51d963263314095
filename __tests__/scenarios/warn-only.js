/** `warn-only` with a code or `already-failing`: what it excuses, what still counts, and that the rest is still judged. */
import { stringify } from 'yaml'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, deployment, layer, release } from '../support/stage/manifests.js'
import { denies, holds, onMessage } from '../support/stage/webhooks.js'
import { whileHeld, withCharts } from './common.js'
import { probed, running, web } from './rollouts/common.js'

const OLD_FAILURE = finding('reconcile-failed', '/old', 'already failing')
const EXCUSED = passes({ ready: false, warnings: [OLD_FAILURE] })
const blocks = (name) =>
  fails('real', finding('reconcile-failed', 'already failing', new RegExp(`to \\S+/${name} from`)))
const kustomization = (...resources) => ({ 'kustomization.yaml': stringify({ resources }) })
const overlayWith = (message) => (s) => ({
  next: kustomization('../base'),
  base: {
    ...kustomization('shared.yaml'),
    'shared.yaml': stringify(configMap('shared', message, { namespace: s.namespace })),
  },
})
const other = (version) => probed(deployment)('other', version)

/** The layer `old` has failed since the last commit. `next` depends on it, and `apps` is healthy. */
const besideOldFailure =
  (change, treeOfNext = () => ({ next: [configMap('next')] })) =>
  async (s) => {
    await s.deployed([layer('old'), layer('next', { dependsOn: ['old'] }), layer('apps')], {
      old: [configMap('old')],
      apps: [web('1')],
      ...treeOfNext(s),
    })
    await s.rolledOut('Deployment/web')
    await s.webhook(onMessage('bad', denies()))
    await s.push({ old: [configMap('old', 'bad')] })
    await s.fetch()
    await s.fails('old', 'ReconciliationFailed')
    await s.nextSecond()
    await s.push(change(s))
  }

/** One layer waits for the health of `web`, which has been down since the last commit. The change is to `other`. */
const besideUnhealthy = (behaviour) => async (s) => {
  const sick = web('2', { progressDeadlineSeconds: 2 })
  await running(s, [web('1'), other('1')], { wait: true })
  s.image('web:2', { readyMs: Infinity })
  await s.push({ apps: [sick, other('1')] })
  await s.fetch()
  await s.fails('apps', 'HealthCheckFailed')
  await s.warnings('apps')
  await s.nextSecond()
  s.image('other:2', behaviour)
  await s.push({ apps: [sick, other('2')] })
}

/** The release `old` has failed since the last commit, and `next` depends on it. */
const besideOldRelease = (change) => async (s) => {
  const releases = (old, next) => [
    release('old', { message: old }),
    release('next', { message: next, dependsOn: [{ name: 'old' }] }),
  ]
  await withCharts(s, releases('first', 'first'))
  await s.webhook(onMessage('bad', denies()))
  await s.push({ apps: releases('bad', 'first') })
  await s.fetch()
  await s.reaches('HelmRelease/old', 'a stall', ({ status }) =>
    status.conditions.some(({ type }) => type === 'Stalled'),
  )
  await s.nextSecond()
  await s.push({ apps: change(releases) })
}

const ALREADY_FAILING = [
  {
    name: 'an old failure is a warning when the commit changes another layer',
    arrange: besideOldFailure(() => ({ apps: [web('2')] })),
    expect: EXCUSED,
  },
  {
    name: 'an old failure is a warning in a shallow checkout too',
    shallow: true,
    arrange: besideOldFailure(() => ({ apps: [web('2')] })),
    expect: EXCUSED,
  },
  {
    name: "an old failure does not excuse the commit's own broken rollout",
    arrange: besideOldFailure((s) => {
      s.image('web:2', { pull: 'not-found' })
      return { apps: [web('2')] }
    }),
    expect: fails('real', finding('rollout-failed', 'was not found'), { warnings: [OLD_FAILURE] }),
  },
  {
    name: 'an old failure counts when the commit changes the failing layer',
    arrange: besideOldFailure(() => ({ old: [configMap('old', 'bad'), configMap('second')] })),
    expect: blocks('old'),
  },
  {
    name: 'an old failure counts when the commit empties a layer that it blocks',
    arrange: besideOldFailure(() => ({ next: [] })),
    expect: blocks('next'),
  },
  {
    needs: 'controllers',
    name: 'an old failure counts when the commit changes the base of a layer that it blocks',
    arrange: besideOldFailure(overlayWith('second'), overlayWith('first')),
    expect: blocks('next'),
  },
  {
    name: 'an old failure of a health check is a warning once the changed workload beside it runs',
    arrange: besideUnhealthy({ readyMs: 1000 }),
    expect: passes({ ready: false, warnings: [finding('reconcile-failed', '/apps', 'already failing')] }),
  },
  {
    name: 'an old failure of a health check does not excuse the changed workload beside it',
    arrange: besideUnhealthy({ pull: 'not-found' }),
    expect: fails('real', finding('rollout-failed', '/other', 'was not found'), { warnings: 'any' }),
  },
  {
    name: "a release's old failure is a warning when the commit changes another object of its layer",
    arrange: besideOldRelease((releases) => [...releases('bad', 'first'), configMap('settings')]),
    expect: EXCUSED,
  },
  {
    name: "a release's old failure counts when the commit changes a release that it blocks",
    arrange: besideOldRelease((releases) => releases('bad', 'second')),
    expect: blocks('next'),
  },
].map((row) => ({ ...row, inputs: { 'warn-only': 'already-failing' } }))

/** The layer `first` fails at once, while `apps` is held up before it applies the change to `web`. */
const failsFirst = (first, behaviour) => async (s) => {
  await s.deployed([layer('first'), layer('apps')], { first: [other('1')], apps: [web('1')] })
  await s.nextSecond()
  s.hold = holds('settings')
  await s.webhook((request) => s.hold(request) ?? onMessage('bad', denies())(request))
  s.image('other:2', { pull: 'not-found' })
  s.image('web:2', behaviour)
  await s.push({ first, apps: [web('2'), configMap('settings')] })
}

const DENIED = [other('1'), configMap('denied', 'bad')]
const releaseAfter = (reached, answer) => async (s) => {
  await reached(s)
  await whileHeld(s, s.hold)
  s.hold.release(answer)
}
const firstFails = (s) => s.fails('first', 'ReconciliationFailed')

const CODES = [
  ...['reconcile-failed', 'reconcile'].map((name) => ({
    name: `under ${name}, a rollout that fails after a layer has is still red`,
    inputs: { 'warn-only': name },
    arrange: failsFirst(DENIED, { pull: 'not-found' }),
    during: releaseAfter(firstFails),
    expect: fails('real', finding('rollout-failed', '/web'), { warnings: [finding('reconcile-failed', '/first')] }),
  })),
  {
    name: 'under reconcile-failed, the run passes once the other layers have',
    inputs: { 'warn-only': 'reconcile-failed' },
    arrange: failsFirst(DENIED),
    during: releaseAfter(firstFails),
    expect: passes({ ready: false, warnings: [finding('reconcile-failed', '/first')] }),
  },
  {
    name: 'under rollout-failed, a layer that fails after a rollout has is still red',
    inputs: { 'warn-only': 'rollout-failed' },
    arrange: failsFirst([other('2')]),
    during: releaseAfter((s) => s.podShows('other', 'ImagePullBackOff'), { deny: 'no settings' }),
    expect: fails('real', finding('reconcile-failed', 'no settings'), { warnings: 'any' }),
  },
]

export default [...ALREADY_FAILING, ...CODES].map((row) => ({ ...row, pods: true, aboutTheGate: true }))
