import assert from 'node:assert/strict'
import { REQUESTED_AT } from '../support/flux/types.js'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap } from '../support/stage/manifests.js'
import { denies, hangs, holds, inTurn } from '../support/stage/webhooks.js'
import { chain, changeMeets, endHeldPass, healthyChange, oneLayer } from './common.js'

const RECOVERED = [finding('recovered', '/apps', /webhook/i)]

/** Flux has met the webhook once before the run, so every later pass is the gate's doing. */
async function failedOnce(s, review) {
  await changeMeets(s, review)
  await s.fetch()
  await s.fails('apps', 'ReconciliationFailed')
}

/** Someone else's token replaces the gate's before Flux has read it. */
function overwriteNextToken(s) {
  const overwrite = (request) => {
    request.body.metadata.annotations[REQUESTED_AT] = 'someone-else'
  }
  s.proxy.fail({ verb: 'patch', name: 'apps' }, overwrite, { times: 1 })
}

export default [
  {
    name: 'a webhook timeout that passes is green with one warning',
    flux: ['2.8', '2.9'],
    arrange: (s) => changeMeets(s, hangs('web', { times: 2 })),
    expect: passes({ retries: [1, 2], warnings: RECOVERED }),
  },
  {
    name: 'each retry is one new reconcile with a token of its own',
    arrange: (s) => failedOnce(s, hangs('web', { times: 3 })),
    expect: passes({ retries: 3, warnings: RECOVERED }),
    verify(s) {
      const tokens = s.requestsOf('apps').map(({ body }) => body.metadata.annotations[REQUESTED_AT])
      assert.deepEqual([tokens.length, new Set(tokens).size], [3, 3])
    },
  },
  {
    name: 'a failure written in two halves is counted once',
    model: { writeGapMs: 250 },
    arrange: (s) => failedOnce(s, hangs('web', { times: 2 })),
    expect: passes({ retries: 2, warnings: RECOVERED }),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 2),
  },
  {
    name: 'a webhook that stays down past the retry window is infrastructure',
    flux: ['2.8', '2.9'],
    inputs: { 'retry-window': '2s' },
    arrange: (s) => changeMeets(s, hangs('web')),
    expect: fails('infrastructure', finding('retries-exhausted', '/apps', 'validate.policy.example.com'), {
      retries: [1, 5],
    }),
  },
  {
    name: 'the retry window stays open until one fresh attempt has been judged',
    inputs: { 'retry-window': '1ms' },
    arrange: (s) => failedOnce(s, hangs('web', { times: 1 })),
    expect: passes({ retries: 1, warnings: RECOVERED }),
  },
  {
    name: 'a retry that meets a denial is red',
    arrange: (s) => failedOnce(s, inTurn(hangs('web'), denies('web'))),
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2'), { retries: 1 }),
  },
  {
    name: 'no second request is made while the retry is running',
    async arrange(s) {
      await failedOnce(s, hangs('web', { times: 1 }))
      s.hold = holds('web')
      await s.webhook(s.hold, { name: 'slow.example.com' })
    },
    during: endHeldPass(),
    expect: passes({ retries: 1, warnings: RECOVERED }),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 1),
  },
  {
    name: 'a token that someone else overwrote is not awaited',
    async arrange(s) {
      await failedOnce(s, hangs('web', { times: 1 }))
      overwriteNextToken(s)
    },
    aboutTheGate: true,
    expect: passes({ retries: 1, warnings: RECOVERED }),
  },
  {
    name: 'a failure under a token that someone else overwrote is retried',
    async arrange(s) {
      await failedOnce(s, hangs('web', { times: 2 }))
      overwriteNextToken(s)
    },
    aboutTheGate: true,
    expect: passes({ retries: 2, warnings: RECOVERED }),
  },
  {
    name: 'a layer that recovers frees the layers behind it, which spend no retries',
    async arrange(s) {
      await chain(s, ['apps', 'monitoring', 'reports'])
      await s.webhook(hangs('apps', { times: 1 }))
      await s.push({ apps: [configMap('apps', 'changed')] })
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
    },
    expect: passes({ retries: 1, warnings: RECOVERED }),
  },
  {
    name: 'retry-also makes a further message transient',
    aboutTheGate: true,
    inputs: { 'retry-also': 'cache is warming up' },
    arrange: (s) =>
      failedOnce(
        s,
        inTurn(denies('web', 'the cache is warming up'), () => undefined),
      ),
    expect: passes({ retries: 1, warnings: [finding('recovered', '/apps')] }),
  },
  {
    name: 'read-only: a healthy change passes once Flux fetches it',
    roles: 'read-only',
    inputs: { 'request-reconcile': false },
    arrange: healthyChange,
    async during(s) {
      await s.undecided()
      await s.request('GitRepository/flux-system')
    },
    expect: passes(),
    verify: (s) => assert.deepEqual(s.proxy.matching({ verb: 'patch' }), []),
  },
  {
    name: "read-only: Flux's own retry recovers from a webhook timeout",
    roles: 'read-only',
    inputs: { 'request-reconcile': false },
    async arrange(s) {
      await oneLayer(s, { retryInterval: '1s' })
      s.removeWebhook = await s.webhook(hangs('web'))
      await s.push({ apps: [configMap('web', 'changed')] })
      await s.fetch()
    },
    async during(s) {
      await s.undecided()
      await s.fails('apps', 'ReconciliationFailed')
      await s.removeWebhook()
    },
    expect: passes({ retries: [0, 20], warnings: RECOVERED }),
    verify: (s) => assert.deepEqual(s.proxy.matching({ verb: 'patch' }), []),
  },
  {
    name: 'read-only: a webhook that stays down is infrastructure',
    roles: 'read-only',
    inputs: { 'request-reconcile': false, 'retry-window': '2s' },
    async arrange(s) {
      await oneLayer(s, { retryInterval: '1s' })
      await s.webhook(hangs('web'))
      await s.push({ apps: [configMap('web', 'changed')] })
      await s.fetch()
    },
    expect: fails('infrastructure', finding('retries-exhausted', '/apps'), { retries: [0, 20] }),
  },
  {
    name: 'read-only: a denial is red',
    roles: 'read-only',
    inputs: { 'request-reconcile': false },
    arrange: (s) => failedOnce(s, denies('web')),
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2')),
  },
  {
    name: 'read-only: a missing path is red',
    roles: 'read-only',
    inputs: { 'request-reconcile': false },
    async arrange(s) {
      await oneLayer(s)
      await s.push({ apps: null, renamed: [configMap('web')] })
    },
    async during(s) {
      await s.undecided()
      await s.request('GitRepository/flux-system')
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'path not found')),
  },
]
