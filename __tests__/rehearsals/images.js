import assert from 'node:assert/strict'
import { join } from 'node:path'
import { writeFiles } from '../support/files.js'
import { startImageRegistry } from '../support/image-registry.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { cronJob, ROLLED_OUT, upgrade } from '../support/rehearsal/workloads.js'
import { sendJson } from '../support/servers.js'
import { daemonSet, deployment, job } from '../support/stage/manifests.js'
import { EITHER_WAY, edit, variable } from './common.js'

const WEB = 'apps/deployment-web.yaml'

/** Starts `s.images`, which has web:1, and then goes on as `arrange`. */
const withRegistry = (arrange, prepare) => async (s) => {
  s.images = await startImageRegistry()
  s.cleanUp.push(s.images.stop)
  s.images.publish('web:1')
  await prepare?.(s)
  await arrange(s)
}

const running = (s, name, { container, ...fields } = {}) => ({
  container: { image: `${s.images.host}/${name}`, ...container },
  ...fields,
})
const web = (s, name, fields) => deployment('web', '', running(s, name, fields))
const bump = (to, prepare, fields) =>
  withRegistry(
    edit(
      (s) => [web(s, 'web:1', fields)],
      (s) => [web(s, to, fields)],
    ),
    prepare,
  )
const askedFor = ({ images }) => [...new Set(images.requests.map(({ path }) => path))]

const allChecked = (_s, { report }) => assert.deepEqual(report.imagesNotChecked ?? [], [])
function notChecked(reason) {
  const verify = (_s, { report }) => {
    assert.equal(report.imagesNotChecked.length, 1)
    assert.match(report.imagesNotChecked[0].reason, reason)
  }
  return { expect: green(), verify, rendered: green(undefined, { verify }) }
}

function privately(s) {
  Object.assign(s.images, { auth: 'token', login: 'ci:hunter2' })
  const folder = join(s.workspace, '../docker')
  writeFiles(folder, { 'config.json': JSON.stringify({ auths: { [s.images.host]: { auth: btoa('ci:hunter2') } } }) })
  s.env = { ...s.env, DOCKER_CONFIG: folder }
}

/** Rows share their cluster, so each has nodes that only its own pods tolerate. */
function onNodes(nodes, built, make = deployment, pod = {}) {
  const own = (s) => ({
    pod: {
      ...pod,
      nodeSelector: { row: s.namespace, ...pod.nodeSelector },
      tolerations: [{ key: 'row', operator: 'Exists' }],
    },
  })
  const workload = (name) => (s) => [make('web', '', running(s, name, own(s)))]
  return withRegistry(edit(workload('web:1'), workload('web:2')), async (s) => {
    s.images.publish('web:2', built)
    for (const [architecture, ...taints] of nodes.map((node) => node.split(' '))) {
      const labels = { row: s.namespace, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': architecture }
      await s.cluster.apply({
        apiVersion: 'v1',
        kind: 'Node',
        metadata: { name: `${s.namespace}-${architecture}`, labels },
        spec: { taints: ['row', ...taints].map((key) => ({ key, effect: 'NoSchedule' })) },
      })
    }
  })
}

const lacksPlatform = (...says) => ({ expect: red(finding('image-platform-missing', ...says)), pushed: false })
const HOOK = { metadata: { annotations: { 'helm.sh/hook': 'pre-upgrade' } } }
const TEST = { metadata: { annotations: { 'helm.sh/hook': 'test' } } }

export default [
  {
    name: 'a tag that does not exist is red, on its line',
    history: EITHER_WAY,
    ...ROLLED_OUT,
    arrange: bump('web:2', (s) => s.image(`${s.images.host}/web:2`, { pull: 'not-found' })),
    expect: red(finding('image-missing', '/web:2', 'Deployment/').on(WEB, '/web:2')),
  },
  {
    name: 'a tag that exists is green, and nothing else is asked for',
    arrange: bump('web:2', (s) => s.images.publish('web:2')),
    expect: green(['changed Deployment/web']),
    verify(s, run) {
      allChecked(s, run)
      assert.deepEqual(
        askedFor(s).filter((path) => !path.includes('/blobs/')),
        ['/v2/web/manifests/2'],
      )
    },
  },
  {
    name: 'a digest that does not exist is red, though its tag does',
    arrange: bump(`web:1@sha256:${'0'.repeat(64)}`),
    expect: red(finding('image-missing', '@sha256:000')),
    pushed: false,
  },
  {
    name: 'a digest that exists is green, though its tag does not',
    arrange: withRegistry(edit([], (s) => [web(s, `web:9@${s.images.publish('web:2')}`)])),
    expect: green(),
    verify: allChecked,
  },
  {
    name: 'one missing image in a CronJob and an init container is one error',
    arrange: withRegistry(
      edit([], (s) => [
        cronJob('backup', running(s, 'tool:1')),
        web(s, 'web:1', { pod: { initContainers: [{ name: 'wait', image: `${s.images.host}/tool:1` }] } }),
      ]),
    ),
    expect: red(finding('image-missing', '/tool:1', 'CronJob/', 'Deployment/')),
    pushed: false,
  },
  {
    name: "a missing image in a chart's hook is red",
    arrange: withRegistry(upgrade([], (s) => [job('migrate', '', running(s, 'tool:1', HOOK))])),
    expect: red(finding('image-missing', '/tool:1', 'Job/')),
    pushed: false,
  },
  {
    name: "an image that is named after the cluster's version is red only where that is known",
    arrange: withRegistry(
      upgrade([], (s) => [job('migrate', '', running(s, 'tool:{{ .Capabilities.KubeVersion.Minor }}', HOOK))]),
    ),
    expect: red(finding('image-missing', '/tool:', 'Job/')),
    rendered: green(undefined, { warnings: [finding('image-missing', '/tool:34')] }),
    pushed: false,
  },
  {
    name: "a missing image in a chart's test, which Flux does not run, is green",
    arrange: withRegistry(upgrade([], (s) => [job('check', '', running(s, 'tool:1', TEST))])),
    expect: green(),
  },
  {
    name: 'a missing image in a rendered Deployment is red',
    arrange: withRegistry(
      upgrade(
        (s) => [web(s, 'web:1')],
        (s) => [web(s, 'web:2')],
      ),
    ),
    expect: red(finding('image-missing', '/web:2')),
    pushed: false,
  },
  {
    name: 'a name that the kubelet cannot read is red',
    ...ROLLED_OUT,
    arrange: bump('web:2.0+build'),
    expect: red(finding('image-invalid').on(WEB, '2.0+build')),
  },
  {
    name: 'an image that the base has is not asked for',
    history: EITHER_WAY,
    arrange: withRegistry(
      edit(
        (s) => [web(s, 'web:0')],
        (s) => [web(s, 'web:0', { replicas: 2 })],
      ),
    ),
    expect: green(),
    verify: (s) => assert.deepEqual(askedFor(s), []),
  },
  {
    name: 'an image that is never pulled is not asked for',
    arrange: bump('web:2', undefined, { container: { imagePullPolicy: 'Never' } }),
    expect: green(),
    verify: (s) => assert.deepEqual(askedFor(s), []),
  },
  {
    name: 'a missing image is not checked when the running one is missing too',
    arrange: withRegistry(
      edit(
        (s) => [web(s, 'mirrored:1')],
        (s) => [web(s, 'mirrored:2')],
      ),
    ),
    ...notChecked(/mirror/),
  },
  {
    name: 'the running image may be that of a workload outside the change',
    arrange: withRegistry(
      edit([], (s) => [web(s, 'mirrored:2')]),
      (s) => s.apply(deployment('other', '', running(s, 'mirrored:1'))),
    ),
    ...notChecked(/mirror/),
  },
  {
    name: 'a registry that refuses us is not checked',
    arrange: bump('web:2', (s) => Object.assign(s.images, { auth: 'token', login: 'ci:hunter2' })),
    ...notChecked(/HTTP 401/),
  },
  {
    name: "with Docker's login, a private registry is believed",
    arrange: bump('web:2', privately),
    expect: red(finding('image-missing', '/web:2')),
    verify: (_s, { stdout, summary }) => assert.doesNotMatch(stdout + summary, /hunter2|access-token/),
    pushed: false,
  },
  {
    name: 'a registry that is failing is not checked',
    arrange: bump('web:2', (s) => {
      s.images.intercept = (_request, response) => sendJson(response, 503, {}) ?? true
    }),
    ...notChecked(/HTTP 503/),
  },
  {
    name: 'a registry that is down is not checked',
    arrange: bump('web:2', (s) => {
      s.images.intercept = (_request, response) => response.destroy()
    }),
    ...notChecked(/could not be reached/),
  },
  {
    name: 'a host outside `registries` is not asked',
    inputs: { registries: 'none' },
    arrange: bump('web:2'),
    expect: green(),
    verify(s, run) {
      notChecked(/registries/).verify(s, run)
      assert.deepEqual(askedFor(s), [])
    },
  },
  {
    name: 'a tag from a Secret is not checked',
    arrange: withRegistry(
      edit(
        (s) => [web(s, 'web:1')],
        (s) => [web(s, `web:${variable('tag')}`)],
        {
          postBuild: { substituteFrom: [{ kind: 'Secret', name: 'tags' }] },
        },
      ),
      (s) => s.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'tags' }, stringData: { tag: '2' } }),
    ),
    ...notChecked(/not known/),
  },
  {
    name: 'an index with no build for the nodes is red',
    arrange: onNodes(['arm64'], ['linux/amd64', 'unknown/unknown']),
    ...lacksPlatform('no build for linux/arm64', 'only for linux/amd64.'),
  },
  {
    name: 'a single build for another platform is red',
    arrange: onNodes(['amd64'], 'linux/arm64'),
    ...lacksPlatform('no build for linux/amd64'),
  },
  {
    name: 'a build for one of the nodes is green',
    arrange: onNodes(['amd64', 'arm64'], ['linux/amd64']),
    expect: green(),
    verify: allChecked,
  },
  {
    name: 'a build for a node that the selector rules out is red',
    arrange: onNodes(['amd64', 'arm64'], ['linux/amd64'], deployment, {
      nodeSelector: { 'kubernetes.io/arch': 'arm64' },
    }),
    ...lacksPlatform('linux/arm64'),
  },
  {
    name: 'a build for a node that a taint rules out is red',
    arrange: onNodes(['amd64 gpu', 'arm64'], ['linux/amd64']),
    ...lacksPlatform('linux/arm64'),
  },
  {
    name: 'a DaemonSet needs a build for each of its nodes',
    arrange: onNodes(['amd64', 'arm64'], ['linux/amd64'], daemonSet),
    ...lacksPlatform('linux/arm64'),
  },
  {
    name: 'an account that may not list Nodes says so',
    ownCluster: true,
    rules: (rules) => rules.filter(({ resources }) => !resources.includes('nodes')),
    arrange: bump('web:2', (s) => s.images.publish('web:2')),
    ...notChecked(/may not list Nodes/),
    rendered: green(undefined, { verify: allChecked }),
  },
  {
    name: 'a pool with no nodes yet says nothing of the platform',
    arrange: onNodes(['amd64'], ['linux/arm64'], deployment, { nodeSelector: { 'kubernetes.io/arch': 'arm64' } }),
    expect: green(),
  },
]
