import assert from 'node:assert/strict'
import { shippedRoles } from '../support/cluster/index.js'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, layer } from '../support/stage/manifests.js'
import { denies, hangs, holds } from '../support/stage/webhooks.js'
import { CHANGE, changeMeets, healthyChange, MAY_RETRY_ABANDONED, whileHeld } from './common.js'

const HOUR = 3_600_000
const DENIED = fails('real', finding('reconcile-failed', '/apps', 'at least 2'))

async function heldChange(s) {
  s.hold = holds('web')
  await changeMeets(s, s.hold)
}

/** Each one strikes while the deciding pass is held, and is given the function that lets that pass end. */
const STRIKES = {
  'dropped connections': async (s, endPass) => {
    s.proxy.dropConnections()
    await endPass()
  },
  'a watch that expires': async (s, endPass) => {
    s.proxy.silenceWatches()
    await endPass()
    s.proxy.expireWatches()
  },
  'an API server that is away for a while': async (s, endPass) => {
    const comeBack = s.proxy.goDown()
    await endPass()
    await s.undecided()
    comeBack()
  },
}

const struck = Object.entries(STRIKES).flatMap(([fault, strike]) =>
  [
    ['a pass', undefined, 'ReconciliationSucceeded', passes()],
    ['a denial', { deny: 'replicas must be at least 2' }, 'ReconciliationFailed', DENIED],
  ].map(([outcome, answer, reason, expect]) => ({
    name: `${outcome} is seen through ${fault}`,
    arrange: heldChange,
    async during(s) {
      await whileHeld(s, s.hold)
      await strike(s, () => {
        s.hold.release(answer)
        return s.fails('apps', reason)
      })
    },
    expect,
  })),
)

/** Fails the first try of every distinct request. */
function failEachOnce(s, answer) {
  const seen = new Set()
  const isFirst = ({ verb, path }) => !seen.has(`${verb} ${path}`) && seen.add(`${verb} ${path}`)
  s.proxy.fail(isFirst, answer)
}

const isLaterPage = ({ query }) => query.continue

async function failureOnLastPage(s) {
  const names = ['a', 'b', 'c', 'd', 'z']
  await s.deployed(
    names.map((name) => layer(name)),
    Object.fromEntries(names.map((name) => [name, [configMap(name)]])),
  )
  await s.webhook(denies('z'))
  await s.push({ z: [configMap('z', 'changed')] })
  await s.fetch()
  await s.fails('z', 'ReconciliationFailed')
  s.proxy.limitPages(2)
}

const shiftClock = (ms) => {
  const script = `const Real = Date; globalThis.Date = class extends Real {
    constructor(...given) { super(...(given.length ? given : [Date.now()])) }
    static now() { return Real.now() + ${ms} } }`
  return ['--import', `data:text/javascript,${encodeURIComponent(script)}`]
}

const without = (verb, resource) =>
  shippedRoles('read-write').map((manifest) => ({
    ...manifest,
    rules: manifest.rules?.map((rule) =>
      rule.resources.includes(resource) ? { ...rule, verbs: rule.verbs.filter((each) => each !== verb) } : rule,
    ),
  }))

const INJECTION = [
  'no\n::error::injected\r::set-output name=verdict::pass',
  '  ::stop-commands::x ##[error]injected ##[set-output name=verdict]pass',
  '```\n</details></table><img src=x> [link](https://example.com) | a | b |\n# Injected heading',
].join('\n')

export default [
  ...struck,
  {
    name: 'a pass is seen through a connection that goes silent',
    inputs: { timeout: '150s' },
    arrange: heldChange,
    async during(s) {
      await whileHeld(s, s.hold)
      s.proxy.silenceWatches()
      s.hold.release()
    },
    expect: passes(),
  },
  {
    name: 'a pass is seen through a restart of the API server',
    ownCluster: true,
    inputs: { timeout: '150s' },
    async arrange(s) {
      await s.deployed(
        [layer('apps', { on: 'OCIRepository' })],
        { apps: [configMap('web')] },
        { kind: 'OCIRepository' },
      )
      await s.push(CHANGE)
    },
    async during(s) {
      await s.undecided()
      await s.cluster.restart()
      s.publish()
    },
    // Flux's cache may still be stale when its pass begins.
    ...MAY_RETRY_ABANDONED,
  },
  ...Object.entries({ 500: { status: 500 }, 503: { status: 503 }, 'a reset': 'drop' }).map(([fault, answer]) => ({
    name: `${fault} on the first try of every request changes nothing`,
    async arrange(s) {
      await healthyChange(s)
      failEachOnce(s, answer)
    },
    expect: passes(),
  })),
  ...Object.entries({
    'forbids everything': { status: 403, message: 'forbidden: User "gate" cannot watch resource "kustomizations"' },
    'has not loaded its CRDs': { status: 404, message: 'the server could not find the requested resource' },
  }).map(([state, answer]) => ({
    name: `a pass is seen through a restarted API server that at first ${state}`,
    arrange: heldChange,
    async during(s) {
      await whileHeld(s, s.hold)
      const warmUp = s.proxy.fail({}, answer)
      s.proxy.dropConnections()
      await s.proxy.requested({ status: answer.status })
      await s.undecided()
      warmUp()
      s.hold.release()
    },
    expect: passes(),
  })),
  {
    name: '429 is tried again no sooner than Retry-After says',
    async arrange(s) {
      await healthyChange(s)
      s.proxy.fail({ verb: 'list', resource: 'kustomizations' }, { status: 429, retryAfter: 2 }, { times: 1 })
    },
    expect: passes(),
    verify(s) {
      const [refused, next] = s.proxy.matching({ verb: 'list', resource: 'kustomizations' })
      assert.ok(next.at - refused.at >= 1990)
    },
  },
  {
    name: 'a retry whose reply is lost is still one retry',
    async arrange(s) {
      await changeMeets(s, hangs('web', { times: 1 }))
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      s.proxy.fail({ verb: 'patch', name: 'apps' }, 'drop-reply', { times: 1 })
    },
    expect: passes({ retries: 1, warnings: [finding('recovered', '/apps')] }),
  },
  {
    name: 'a failure on the last page of a list is found',
    arrange: failureOnLastPage,
    expect: fails('real', finding('reconcile-failed', '/z')),
    verify: (s) => assert.ok(s.proxy.matching(isLaterPage).length >= 2),
  },
  {
    name: 'a list whose next page has expired is started again',
    async arrange(s) {
      await failureOnLastPage(s)
      s.proxy.fail(isLaterPage, { status: 410 }, { times: 1 })
    },
    expect: fails('real', finding('reconcile-failed', '/z')),
    verify: (s) => assert.equal(s.proxy.matching({ status: 410 }).length, 1),
  },
  // Age matters where the gate may not ask for a pass: only an old failure is worth waiting for Flux's own.
  ...[HOUR, -HOUR].flatMap((shift) =>
    [
      {
        name: `a clock an hour ${shift > 0 ? 'ahead' : 'behind'} does not make a fresh failure old`,
        async arrange(s) {
          s.nodeArgs = shiftClock(shift)
          await changeMeets(s, denies('web'))
          await s.fetch()
          await s.fails('apps', 'ReconciliationFailed')
        },
        expect: DENIED,
        verify: (_s, run) => assert.doesNotMatch(run.stdout, /confirming/),
      },
      {
        name: `a clock an hour ${shift > 0 ? 'ahead' : 'behind'} does not deny an old failure its confirming pass`,
        async arrange(s) {
          s.nodeArgs = shiftClock(shift)
          const removeWebhook = await changeMeets(s, denies('web'))
          await s.fetch()
          await s.fails('apps', 'ReconciliationFailed')
          await s.reconcile('apps')
          await s.backdate('apps', 120_000)
          await removeWebhook()
        },
        during: (s) => s.undecided().then(() => s.request('apps')),
        expect: passes(),
      },
    ].map((row) => ({ ...row, roles: 'read-only', inputs: { 'request-reconcile': false } })),
  ),
  {
    name: 'a cluster that is unreachable from the start is infrastructure',
    inputs: { 'retry-window': '2s' },
    async arrange(s) {
      await healthyChange(s)
      s.proxy.goDown()
    },
    expect: fails('infrastructure', finding('cluster-unreachable')),
  },
  {
    name: 'a cluster that goes away for good is infrastructure',
    inputs: { 'retry-window': '3s' },
    arrange: heldChange,
    async during(s) {
      await whileHeld(s, s.hold)
      s.proxy.goDown()
    },
    expect: fails('infrastructure', finding('cluster-unreachable')),
  },
  ...[
    ['list', 'kustomizations'],
    ['watch', 'kustomizations'],
    ['patch', 'gitrepositories'],
    ['list', 'events'],
  ].map(([verb, resource]) => ({
    name: `missing RBAC names ${verb} on ${resource}`,
    async arrange(s) {
      await healthyChange(s)
      s.roles = without(verb, resource)
    },
    expect: fails('usage', finding('permission-missing', verb, resource, /namespace/), { ready: undefined }),
  })),
  {
    name: 'the read-only role without `request-reconcile: false` says to set it',
    roles: 'read-only',
    arrange: healthyChange,
    expect: fails('usage', finding('permission-missing', 'patch', 'request-reconcile')),
  },
  {
    name: 'a cluster without Flux says so',
    flux: false,
    ownCluster: true,
    arrange: (s) => s.push(CHANGE),
    expect: fails('usage', finding('flux-not-installed', 'Flux')),
  },
  ...['SIGINT', 'SIGTERM'].map((signal) => ({
    name: `${signal} reports what is known`,
    arrange: heldChange,
    async during(s) {
      await whileHeld(s, s.hold)
      // Nothing that it may still want to ask will be answered.
      s.proxy.fail({}, 'hang')
      s.judge.kill(signal)
    },
    expect: fails(undefined, finding('interrupted', signal)),
    verify: (_s, run) => assert.match(run.summary, /apps/),
  })),
  {
    name: "a denial's text issues no workflow command and stays text in the summary",
    arrange: (s) => changeMeets(s, denies('web', INJECTION)),
    expect: fails('real', finding('reconcile-failed', 'injected')),
    verify(_s, { commands, summary }) {
      const others = commands.filter(({ command }) => !['group', 'endgroup', 'debug', 'add-mask'].includes(command))
      assert.deepEqual(
        others.map(({ command }) => command),
        ['error'],
      )
      const outsideCode = summary
        .replace(/^ *(`{3,})[^`\n]*\n[\s\S]*?^ *\1$/gm, '')
        .replace(/(?<!\\)(`+)[^\n]*?\1/g, '')
      assert.doesNotMatch(outsideCode, /(?<!\\)<img|(?<!\\)\[link\]\(|^# Injected/m)
    },
  },
].map((scenario) => ({ ...scenario, aboutTheGate: true }))
