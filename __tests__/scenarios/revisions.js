import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, layer } from '../support/stage/manifests.js'
import { denies, holds, onMessage } from '../support/stage/webhooks.js'
import { CHANGE, healthyChange, oneLayer, whileHeld } from './common.js'

const QUEUE = 'gh-readonly-queue/main/pr-7-0123456789abcdef0123456789abcdef01234567'
const LATER = { apps: [configMap('web', 'later')] }
const SHORT_WINDOW = { 'retry-window': '2s' }
const SUPERSEDED = [finding('superseded')]
const WRONG_REVISION = fails('wrong-revision', finding('wrong-revision'))

const judgesTheLaterCommit = (s, run) => assert.equal(run.outputs.revision, `main@sha1:${s.later}`)

function namesBoth(s, run) {
  for (const sha of [s.head, s.later]) assert.match(run.errors[0].message, new RegExp(sha.slice(0, 7)))
}

async function overtaken(s) {
  await healthyChange(s)
  s.later = await s.commit(LATER)
}

async function queued(s, kind) {
  await oneLayer(s, { on: kind }, { kind })
  const base = s.head
  await s.push(CHANGE, { branch: QUEUE })
  const group = { head_sha: s.head, head_ref: `refs/heads/${QUEUE}`, base_sha: base, base_ref: 'refs/heads/main' }
  s.event = { name: 'merge_group', payload: { merge_group: group } }
}

export default [
  {
    name: 'a descendant on the default branch is judged in place of the commit',
    arrange: overtaken,
    expect: passes({ notices: SUPERSEDED }),
    verify(s, run) {
      judgesTheLaterCommit(s, run)
      assert.deepEqual(s.remote.comparisons, [])
    },
  },
  {
    name: 'a shallow checkout asks GitHub about the descendant',
    shallow: true,
    arrange: overtaken,
    expect: passes({ notices: SUPERSEDED }),
    verify: judgesTheLaterCommit,
  },
  {
    name: 'a descendant that fails is red',
    async arrange(s) {
      await overtaken(s)
      await s.webhook(denies('web'))
    },
    expect: fails('real', finding('reconcile-failed', '/apps'), { notices: SUPERSEDED }),
  },
  {
    name: 'a descendant that arrives during the deploy is judged',
    async arrange(s) {
      await oneLayer(s)
      s.hold = holds('web')
      await s.webhook(onMessage('changed', s.hold))
      await s.push(CHANGE)
    },
    async during(s) {
      await whileHeld(s, s.hold)
      s.later = await s.commit(LATER)
      await s.fetch()
      await s.undecided()
      s.hold.release({ deny: 'too late' })
    },
    expect: passes({ notices: SUPERSEDED }),
    verify: judgesTheLaterCommit,
  },
  {
    name: 'a commit that was reverted at once is not said to have deployed',
    async arrange(s) {
      await healthyChange(s)
      await s.commit({ apps: [configMap('web')] })
    },
    expect: passes({ notices: [finding('superseded', 'later commit', 'reverted')] }),
    verify(_s, run) {
      assert.equal(run.outputs.superseded, 'true')
      assert.doesNotMatch(run.summary, /Deployed|Nothing to do/)
    },
  },
  ...[false, true].map((shallow) => ({
    name: `a descendant on the branch that Flux follows and the job was pushed to is judged${shallow ? ', in a shallow checkout' : ''}`,
    shallow,
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await oneLayer(s)
      await s.push(CHANGE, { branch: 'prod' })
      s.later = await s.commit(LATER, { branch: 'prod' })
      await s.patch('GitRepository/flux-system', { spec: { ref: { branch: 'prod' } } })
      s.event = { name: 'push', payload: { ref: 'refs/heads/prod' } }
    },
    expect: passes({ notices: SUPERSEDED }),
    verify: (s, run) => assert.equal(run.outputs.revision, `prod@sha1:${s.later}`),
  })),
  ...Object.entries({ 'independent layers': false, 'a chain of layers': true }).map(([shape, chained]) => ({
    name: `a bot that keeps pushing does not hold up ${shape}`,
    shallow: true,
    model: { workMs: ({ kind }) => (kind === 'Kustomization' ? 100 : 0) },
    async arrange(s) {
      const names = Array.from({ length: chained ? 3 : 24 }, (_, index) => `l${index}`)
      const dependsOn = (index) => (chained && index > 0 ? [names[index - 1]] : undefined)
      const tree = (message) => Object.fromEntries(names.map((name) => [name, [configMap(name, message)]]))
      await s.deployed(
        names.map((name, index) => layer(name, { dependsOn: dependsOn(index) })),
        tree('hello'),
      )
      await s.push(tree('changed'))
    },
    async during(s) {
      for (let count = 0; s.judge.running(); count++) {
        await s.commit({ 'README.md': `Words ${count}` })
        await s.request('GitRepository/flux-system')
        // The chain must get through between two pushes now and then, or Flux itself would never finish it.
        await sleep(chained ? 300 * 2 ** Math.min(count, 4) : 400)
      }
    },
    expect: passes({ notices: SUPERSEDED }),
  })),
  {
    name: 'unknown ancestry is never taken for descent',
    shallow: true,
    aboutTheGate: true,
    inputs: { ...SHORT_WINDOW, 'github-token': '' },
    arrange: overtaken,
    expect: WRONG_REVISION,
    verify: namesBoth,
  },
  {
    name: 'a commit that was force-pushed away is the wrong revision, and both are named',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await oneLayer(s)
      const parent = s.head
      await s.push(CHANGE, { branch: 'lost' })
      s.later = await s.commit(LATER, { parent })
    },
    expect: WRONG_REVISION,
    verify: namesBoth,
  },
  {
    name: 'an artifact that is published late is awaited',
    async arrange(s) {
      await oneLayer(s, { on: 'OCIRepository' }, { kind: 'OCIRepository' })
      await s.push(CHANGE)
    },
    async during(s) {
      await s.undecided()
      s.publish()
    },
    expect: passes(),
  },
  {
    name: 'a descendant on another branch is the wrong revision',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await healthyChange(s)
      s.later = await s.commit(LATER, { branch: 'feature' })
      await s.patch('GitRepository/flux-system', { spec: { ref: { branch: 'feature' } } })
    },
    expect: WRONG_REVISION,
    verify: namesBoth,
  },
  {
    name: 'a job that restores main does not pass on the evicted commit',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await oneLayer(s, { on: 'OCIRepository' }, { kind: 'OCIRepository' })
      s.later = await s.commit(CHANGE, { branch: QUEUE })
      // The publisher's label claims main, which the queue's commit never reached.
      s.publish(s.later)
      await s.fetch()
      await s.settle()
    },
    expect: WRONG_REVISION,
    verify: namesBoth,
  },
  {
    name: 'a job that restores main from the queue passes once main is back',
    async arrange(s) {
      await queued(s, 'OCIRepository')
      s.publish()
      await s.fetch()
      await s.settle()
      s.head = s.remote.git.tip('main')
      s.digest = s.publish()
    },
    expect: passes(),
    verify: (s, run) => assert.equal(run.outputs.revision, `latest@${s.digest}`),
  },
  {
    name: 'a restored revision is judged afresh, though lastAppliedRevision never left it',
    async arrange(s) {
      await oneLayer(s, { on: 'OCIRepository' }, { kind: 'OCIRepository' })
      await s.webhook(denies('web'))
      s.publish(await s.commit(CHANGE, { branch: QUEUE }))
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      await s.nextSecond()
      s.publish()
    },
    expect: fails('real', finding('reconcile-failed', '/apps')),
  },
  {
    name: "a restored revision is not blamed for the evicted commit's missing path",
    model: { writeGapMs: 100 },
    async arrange(s) {
      await oneLayer(s, { on: 'OCIRepository' }, { kind: 'OCIRepository' })
      s.publish(await s.commit({ apps: null, 'README.md': 'Words' }, { branch: QUEUE }))
      await s.fetch()
      await s.fails('apps', 'ArtifactFailed')
      s.publish()
    },
    expect: passes(),
  },
  {
    name: 'an OCI artifact of a descendant on the default branch is judged in place of the commit',
    async arrange(s) {
      await oneLayer(s, { on: 'OCIRepository' }, { kind: 'OCIRepository' })
      await s.push(CHANGE)
      s.digest = s.publish(await s.commit(LATER))
    },
    expect: passes({ notices: SUPERSEDED }),
    verify: (s, run) => assert.equal(run.outputs.revision, `latest@${s.digest}`),
  },
  {
    name: 'a queue that pushes an OCI artifact passes',
    async arrange(s) {
      await queued(s, 'OCIRepository')
      s.publish(s.head, { origin: `${QUEUE}@sha1:${s.head}` })
    },
    expect: passes(),
  },
  {
    name: 'a queue is never superseded',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await queued(s, 'OCIRepository')
      s.later = await s.commit(LATER, { parent: s.head })
      s.publish(s.later)
    },
    expect: WRONG_REVISION,
    verify: namesBoth,
  },
  {
    name: 'a queue whose Flux tracks main is a usage error that names the two set-ups that work',
    arrange: (s) => queued(s, 'GitRepository'),
    expect: fails('usage', finding('queue-tracks-base', 'OCI', 'files', 'cluster', 'push')),
  },
]
