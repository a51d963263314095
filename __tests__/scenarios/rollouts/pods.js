/** How new pods fail, heal or dawdle, under a layer that does not wait for them. */
import assert from 'node:assert/strict'
import { fails, finding, passes } from '../../support/stage/expectations.js'
import { deployment, secret } from '../../support/stage/manifests.js'
import { denies, hangs } from '../../support/stage/webhooks.js'
import {
  all,
  broken,
  changesAre,
  isComplete,
  pointsAt,
  probed,
  running,
  runs,
  SHORT_WINDOW,
  upgrade,
  web,
  withPods,
} from './common.js'

const FROM_SECRET = { container: { envFrom: [{ secretRef: { name: 'keys' } }] } }
const MOUNTS_MAP = {
  container: { volumeMounts: [{ name: 'settings', mountPath: '/settings' }] },
  pod: { volumes: [{ name: 'settings', configMap: { name: 'absent' } }] },
}

const meets = (review) => async (s) => {
  await upgrade({})(s)
  s.mend = await s.webhook(review, { resources: ['pods'] })
}
const isRefused = (s) =>
  s.until('a refusal', async () => (await s.list('Event')).some(({ reason }) => reason === 'FailedCreate'))
const hasNewPod = (s) => s.pod('web', 'version 2', ({ spec }) => spec.containers[0].image.endsWith(':2'))

/** Waits for a state that must not be enough for a verdict, then ends it. */
const heals = (reached, mend) => async (s) => {
  await reached(s)
  await s.undecided()
  await mend(s)
}

const quota = (pods) => ({
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  metadata: { name: 'pods' },
  spec: { hard: { pods } },
})

export default withPods([
  {
    name: 'a healthy rollout is green once its last pod is Ready, and not before',
    arrange: upgrade({ readyMs: Infinity }, { replicas: 2 }),
    during: heals(hasNewPod, (s) => s.image('web:2')),
    expect: passes(),
    verify: all(changesAre('changed Deployment/web 1>2'), isComplete, ({ proxy }) => {
      for (const { query } of proxy.matching({ resource: 'pods' })) assert.equal(query.labelSelector, 'name=web')
    }),
  },
  {
    name: 'a missing image is red at once, on its line',
    arrange: upgrade({ pull: 'not-found' }),
    expect: broken(['/web', 'example.com/web:2 was not found', /Pod web-\S+, container web, image example/]),
    verify: all(pointsAt(/image: example.com\/web:2/), runs('old'), (_s, { stdout }) =>
      assert.doesNotMatch(stdout, /kubectl logs/),
    ),
  },
  {
    name: 'a missing image is red at once, though a second credential is refused',
    arrange: upgrade({ pull: 'not-found-then-unauthorized' }),
    expect: broken(['image-not-found', '401 Unauthorized']),
  },
  {
    name: 'pods whose ServiceAccount is missing are red, and name it',
    needs: 'real-cluster',
    inputs: SHORT_WINDOW,
    arrange: upgrade({}, { pod: { serviceAccountName: 'shop' } }),
    expect: broken(['the ServiceAccount shop does not exist']),
    verify: pointsAt(/serviceAccountName: shop/),
  },
  {
    name: 'an image that is pushed before the second pull is green',
    arrange: upgrade({ pull: 'not-found', times: 1 }),
    expect: passes(),
  },
  {
    name: 'an invalid image name is red at once',
    arrange: upgrade({}, { container: { image: 'example.com/Web:2' } }),
    expect: broken(['image-name-invalid', 'example.com/Web:2']),
  },
  {
    name: 'pods that admission denies are red at once',
    arrange: meets(denies(undefined, 'images must be signed')),
    expect: broken(['admission-denied', 'images must be signed']),
  },
  {
    name: 'pods that Pod Security refuses are red at once',
    needs: 'real-cluster',
    async arrange(s) {
      await upgrade({}, { pod: { hostNetwork: true } })(s)
      const labels = { 'pod-security.kubernetes.io/enforce': 'baseline' }
      await s.cluster.client.patch(
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: s.namespace } },
        { metadata: { labels } },
      )
    },
    expect: broken(['pod-security', 'hostNetwork']),
  },
  {
    name: 'a passed progress deadline is red at once, with the probe that fails',
    arrange: upgrade({ readyMs: Infinity }, { progressDeadlineSeconds: 12 }),
    expect: broken(['progress deadline', 'readiness probe']),
    verify: pointsAt(/readinessProbe:/),
  },
  {
    name: 'a crash that lasts is red after the window, with its exit code and no value of its environment',
    inputs: SHORT_WINDOW,
    arrange: upgrade({ exit: 3 }, { container: { env: [{ name: 'TOKEN', value: 'hunter2' }] } }),
    expect: broken(['container-crashed', 'exit code 3', 'example.com/web:2', 'kubectl logs']),
    verify: (_s, { stdout, summary }) => assert.doesNotMatch(stdout + summary, /hunter2/),
  },
  {
    name: 'a container with no probe is not green between its crashes',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await running(s, [deployment('web')])
      s.image('web:2', { exit: 1, runMs: 1500 })
      await s.push({ apps: [deployment('web', '2')] })
    },
    expect: broken(['container-crashed']),
  },
  {
    name: 'a healthy container with no probe is green once it has kept running',
    async arrange(s) {
      await running(s, [])
      await s.push({ apps: [deployment('web')] })
    },
    during: heals(
      (s) => s.rolledOut('Deployment/web'),
      () => {},
    ),
    expect: passes(),
    verify: changesAre('created Deployment/web >1'),
  },
  { name: 'a crash that heals is green', arrange: upgrade({ exit: 1, times: 2 }), expect: passes() },
  {
    name: 'an OOM kill that lasts is red, on the memory limit',
    inputs: SHORT_WINDOW,
    arrange: upgrade({ oom: true }, { container: { resources: { limits: { memory: '16Mi' } } } }),
    expect: broken(['out-of-memory', '137', '16Mi']),
    verify: pointsAt(/memory: 16Mi/),
  },
  {
    name: 'a crash of an init container is red, and names it',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await upgrade({}, { pod: { initContainers: [{ name: 'migrate', image: 'example.com/migrate:1' }] } })(s)
      s.image('migrate:1', { exit: 2 })
    },
    expect: broken(['exit code 2', '-c migrate']),
    verify: pointsAt(/image: example.com\/migrate/),
  },
  {
    name: 'a Secret that stays missing is red after the window',
    inputs: SHORT_WINDOW,
    arrange: upgrade({}, FROM_SECRET),
    expect: broken(['the Secret keys does not exist']),
    verify: pointsAt(/name: keys/),
  },
  {
    name: 'a Secret that arrives late is green',
    arrange: upgrade({}, FROM_SECRET),
    during: heals(
      (s) => s.podShows('web', 'CreateContainerConfigError'),
      (s) => s.apply(secret('keys')),
    ),
    expect: passes(),
  },
  {
    name: "a volume's missing ConfigMap is red after the window",
    inputs: SHORT_WINDOW,
    arrange: upgrade({}, MOUNTS_MAP),
    expect: broken(['the ConfigMap absent does not exist']),
  },
  {
    name: 'a quota that lasts is red after the window',
    needs: 'real-cluster',
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await upgrade({})(s)
      await s.apply(quota('1'))
    },
    expect: broken(['quota-exceeded']),
  },
  {
    name: 'a quota that is raised in time is green',
    needs: 'real-cluster',
    async arrange(s) {
      await upgrade({})(s)
      await s.apply(quota('1'))
    },
    during: heals(isRefused, (s) => s.apply(quota('5'))),
    expect: passes(),
  },
  {
    name: 'a Pod webhook that keeps timing out is the infrastructure',
    inputs: SHORT_WINDOW,
    arrange: meets(hangs()),
    expect: broken(['webhook-timeout', 'validate.policy.example.com'], 'infrastructure'),
  },
  {
    name: 'a Pod webhook timeout that passes is green',
    arrange: meets(hangs(undefined, { times: 2 })),
    expect: passes(),
  },
  ...[
    ['throttled', 'registry-throttled'],
    ['down', 'registry-unavailable'],
  ].flatMap(([pull, cause]) => [
    {
      name: `a registry that stays ${pull} is the infrastructure`,
      inputs: SHORT_WINDOW,
      arrange: upgrade({ pull }),
      expect: broken([cause], 'infrastructure'),
    },
    { name: `a registry that is ${pull} for a while is green`, arrange: upgrade({ pull, times: 3 }), expect: passes() },
  ]),
  {
    name: 'a slow pull outlasts the window, and is green',
    inputs: { 'retry-window': '500ms' },
    arrange: upgrade({ pullMs: 3000 }),
    expect: passes(),
    verify: (_s, { stdout }) => assert.match(stdout, /pulling the image example.com\/web:2/),
  },
  {
    name: "a pod that finds no node times out with the scheduler's reason",
    inputs: { timeout: '15s', 'retry-window': '500ms' },
    arrange: upgrade({}, { pod: { nodeSelector: { disk: 'fast' } } }),
    expect: fails('timeout', finding('timeout', '/web', 'waiting for a node', 'nodes are available'), { ready: true }),
  },
  {
    name: 'a crash that the timeout cuts short is still the reason',
    inputs: { timeout: '15s' },
    arrange: upgrade({ exit: 1 }),
    expect: broken(['exit code 1', 'timed out']),
  },
  {
    name: 'one missing image in two workloads is one error',
    async arrange(s) {
      await running(s, [])
      s.image('web:2', { pull: 'not-found' })
      await s.push({
        apps: [web('2'), probed(deployment)('worker', '2', { container: { image: 'example.com/web:2' } })],
      })
    },
    expect: broken(['/web', '/worker']),
    verify: runs('nothing'),
  },
  {
    name: 'retry-also gives a missing image the window',
    inputs: { 'retry-also': 'image-not-found' },
    arrange: upgrade({ pull: 'not-found', times: 3 }),
    expect: passes(),
  },
  {
    name: 'retry-also makes a lasting crash the infrastructure',
    aboutTheGate: true,
    inputs: { ...SHORT_WINDOW, 'retry-also': 'container-crashed' },
    arrange: upgrade({ exit: 1 }),
    expect: broken(['container-crashed'], 'infrastructure'),
  },
  {
    name: 'warn-only makes a failed rollout a warning',
    aboutTheGate: true,
    inputs: { 'warn-only': 'rollout' },
    arrange: upgrade({ pull: 'not-found' }),
    expect: passes({ warnings: [finding('rollout-failed', 'was not found')] }),
  },
  {
    name: 'old pods that crash do not fail the rollout that mends them',
    inputs: { 'retry-window': '500ms' },
    async arrange(s) {
      s.image('web:1', { exit: 1 })
      await running(s, [])
      await s.push({ apps: [web('1')] })
      await s.fetch()
      await s.podShows('web', 'CrashLoopBackOff')
      await s.nextSecond()
      s.image('web:2', { readyMs: 2000 })
      await s.push({ apps: [web('2')] })
    },
    expect: passes(),
  },
  {
    name: 'an evicted pod does not fail a healthy rollout',
    inputs: { 'retry-window': '500ms' },
    arrange: upgrade({ readyMs: Infinity }),
    async during(s) {
      await s.evict('web', ({ spec }) => spec.containers[0].image.endsWith(':2'))
      await s.undecided()
      s.image('web:2')
    },
    expect: passes(),
  },
  {
    name: 'replicas that an autoscaler adds do not hold the rollout up',
    arrange: upgrade({ readyMs: Infinity }),
    async during(s) {
      const first = await hasNewPod(s)
      await s.until('the gate to read the pods', () => s.proxy.matching({ resource: 'pods', verb: 'watch' }).length)
      await s.undecided()
      await s.patch('Deployment/web', { spec: { replicas: 6 } })
      await s.undecided()
      s.image('web:2', ({ metadata }) => (metadata.name === first.metadata.name ? {} : { readyMs: Infinity }))
    },
    expect: passes(),
  },
])
