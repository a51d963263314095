import assert from 'node:assert/strict'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, generator, layer } from '../support/stage/manifests.js'
import { denies, holds } from '../support/stage/webhooks.js'
import { CHANGE, endHeldPass, healthyChange, oneLayer } from './common.js'

const on = (s, kind, spec) => oneLayer(s, { on: kind }, { kind, ...spec })

async function ociChange(s, options) {
  await on(s, 'OCIRepository')
  await s.push(CHANGE)
  s.digest = s.publish(s.head, options)
}

async function bucketChange(s) {
  await on(s, 'Bucket')
  await s.push(CHANGE)
}

async function generated(s, fields) {
  await s.deployed([generator(['infra', 'apps'], fields)], { infra: [configMap('infra')], apps: [configMap('web')] })
  await s.isReady('ArtifactGenerator/flux-system')
  await s.apply(
    layer('infra', { on: 'ExternalArtifact/infra' }),
    layer('apps', { on: 'ExternalArtifact/apps', dependsOn: ['infra'] }),
  )
  await s.settle()
}

async function byPattern(s) {
  const apps = generator([])
  const artifacts = [{ name: 'app-{app}', copy: [{ from: '@repo/apps/{app}/**', to: '@artifact/{app}/' }] }]
  Object.assign(apps.spec, { pathPattern: '@repo/apps/{app}', artifacts })
  await s.deployed([apps, layer('cluster')], { cluster: [], 'apps/web': [configMap('web')] })
  await s.isReady('ArtifactGenerator/flux-system')
}

const layerOfApp = (name) => layer(name, { on: `ExternalArtifact/app-${name}` })

const GENERATORS = {
  'content-addressed': {},
  'with an origin revision': { originRevision: '@repo' },
  "with the source's revision": { revision: '@repo' },
}

const generatorScenarios = Object.entries(GENERATORS).flatMap(([kind, fields]) => [
  {
    name: `ArtifactGenerator, ${kind}: a change to one artifact passes while the other stays put`,
    async arrange(s) {
      await generated(s, fields)
      s.hold = holds('web')
      await s.webhook(s.hold)
      await s.push(CHANGE)
    },
    during: endHeldPass(),
    expect: passes(),
  },
  {
    name: `ArtifactGenerator, ${kind}: a denial is red, however slowly the artifact is built`,
    model: { workMs: ({ kind }) => (kind === 'ArtifactGenerator' ? 400 : 0), writeGapMs: 50 },
    async arrange(s) {
      await generated(s, fields)
      await s.webhook(denies('web'))
      await s.push(CHANGE)
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2')),
  },
  {
    name: `ArtifactGenerator, ${kind}: an unrelated commit passes`,
    async arrange(s) {
      await generated(s, fields)
      await s.push({ 'README.md': 'Words' })
    },
    expect: passes(),
  },
])

export default [
  {
    name: 'a short SHA names the revision',
    async arrange(s) {
      await healthyChange(s)
      s.inputs.revision = s.head.slice(0, 8)
    },
    expect: passes(),
  },
  {
    name: 'a whole Flux revision names the revision',
    async arrange(s) {
      await healthyChange(s)
      s.inputs.revision = `main@sha1:${s.head}`
    },
    expect: passes(),
  },
  {
    name: '`revision: source` judges what a fresh fetch finds',
    inputs: { revision: 'source' },
    async arrange(s) {
      await oneLayer(s)
      await s.webhook(denies('web'))
      s.newest = await s.commit(CHANGE)
    },
    expect: fails('real', finding('reconcile-failed', '/apps')),
    verify: (s, run) => assert.equal(run.outputs.revision, `main@sha1:${s.newest}`),
  },
  {
    name: 'OCI: a digest passes',
    async arrange(s) {
      await ociChange(s, { origin: null })
      s.inputs.revision = s.digest
    },
    expect: passes(),
    verify: (s, run) => assert.equal(run.outputs.revision, `latest@${s.digest}`),
  },
  {
    name: 'OCI: a Git SHA is matched through the origin annotation',
    arrange: ociChange,
    expect: passes(),
    verify: (s, run) => assert.equal(run.outputs.revision, `latest@${s.digest}`),
  },
  {
    name: 'OCI: a denial is red',
    async arrange(s) {
      await ociChange(s)
      await s.webhook(denies('web'))
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2')),
  },
  {
    name: 'OCI: a Git SHA can never match an artifact with no origin',
    arrange: (s) => ociChange(s, { origin: null }),
    expect: fails('usage', finding('revision-unmatchable', /digest/)),
  },
  {
    name: 'OCI: the first artifact to carry an origin passes',
    async arrange(s) {
      await on(s, 'OCIRepository')
      s.publish(s.head, { origin: null })
      await s.fetch()
      await s.settle()
      await s.push(CHANGE)
      s.publish()
    },
    expect: passes(),
  },
  {
    name: 'OCI: an artifact that was never pushed is the wrong revision',
    inputs: { 'retry-window': '2s' },
    async arrange(s) {
      await on(s, 'OCIRepository')
      await s.push(CHANGE)
    },
    expect: fails('wrong-revision', finding('wrong-revision')),
  },
  {
    name: 'a timeout on a commit that was never pushed says so',
    aboutTheGate: true,
    inputs: { timeout: '3s', revision: 'a'.repeat(40) },
    arrange: (s) => oneLayer(s),
    expect: fails('timeout', finding('timeout', 'check that it was pushed')),
  },
  {
    name: 'Bucket: `revision: source` passes',
    inputs: { revision: 'source' },
    arrange: bucketChange,
    expect: passes(),
    verify: (s, run) => assert.equal(run.outputs.revision, s.remote.bucket.revision()),
  },
  {
    name: 'Bucket: a denial is red',
    async arrange(s) {
      await bucketChange(s)
      await s.webhook(denies('web'))
      s.inputs.revision = s.remote.bucket.revision()
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2')),
  },
  {
    name: 'Bucket: a Git SHA can never match',
    arrange: bucketChange,
    expect: fails('usage', finding('revision-unmatchable', 'source')),
  },
  {
    name: 'a source pinned to another commit can never match',
    async arrange(s) {
      await oneLayer(s)
      await s.patch('GitRepository/flux-system', { spec: { ref: { commit: s.head } } })
      await s.fetch()
      await s.push(CHANGE)
    },
    expect: fails('usage', finding('revision-unmatchable', /pin/)),
  },
  {
    name: 'a source pinned to this commit passes',
    async arrange(s) {
      await healthyChange(s)
      await s.patch('GitRepository/flux-system', { spec: { ref: { commit: s.head } } })
    },
    expect: passes(),
  },
  {
    name: 'a source that is refused while it serves its old artifact is red',
    async arrange(s) {
      await healthyChange(s)
      s.remote.git.outage = 401
    },
    expect: fails('real', finding('reconcile-failed', 'GitRepository/', 'authentication required')),
  },
  {
    name: 'a source that is down for a while recovers',
    async arrange(s) {
      await healthyChange(s)
      s.remote.git.outage = 503
    },
    async during(s) {
      await s.fails('GitRepository/flux-system', 'GitOperationFailed')
      await s.undecided()
      s.remote.git.outage = undefined
    },
    expect: passes({ retries: [0, 20], warnings: [finding('recovered', 'GitRepository/')] }),
  },
  {
    name: 'a source that stays down is infrastructure',
    inputs: { 'retry-window': '2s' },
    async arrange(s) {
      await healthyChange(s)
      s.remote.git.outage = 503
    },
    expect: fails('infrastructure', finding('retries-exhausted', 'GitRepository/', '503'), { retries: [1, 20] }),
  },
  ...Object.entries({ OCIRepository: 'registry', Bucket: 'bucket' }).map(([kind, service]) => ({
    name: `${kind}: a refusal while the old artifact is served is red`,
    inputs: { revision: 'source' },
    async arrange(s) {
      await on(s, kind)
      s.remote[service].outage = 403
    },
    expect: fails('real', finding('reconcile-failed', `${kind}/`, /403|Access Denied/)),
  })),
  {
    name: 'a source failure from before the run decides nothing',
    async arrange(s) {
      await healthyChange(s)
      s.remote.git.outage = 401
      await s.fetch()
      s.remote.git.outage = undefined
    },
    expect: passes(),
  },
  {
    name: 'a source that fails after it has fetched this revision holds nothing up',
    async arrange(s) {
      await healthyChange(s)
      await s.fetch()
      s.remote.git.outage = 503
      await s.fetch()
    },
    expect: passes(),
  },
  {
    name: 'a suspended source is red',
    async arrange(s) {
      await healthyChange(s)
      await s.patch('GitRepository/flux-system', { spec: { suspend: true } })
    },
    expect: fails('real', finding('suspended', 'GitRepository/')),
  },
  {
    name: 'a source that does not exist is a usage error',
    async arrange(s) {
      await healthyChange(s)
      s.inputs.source = `GitRepository/${s.namespace}/typo`
    },
    expect: fails('usage', finding('source-missing', 'typo')),
  },
  ...[
    ...generatorScenarios,
    {
      name: 'ArtifactGenerator: one that its annotation has paused is red, though it answers requests',
      async arrange(s) {
        await generated(s)
        const annotations = { 'source.extensions.fluxcd.io/reconcile': 'Disabled' }
        await s.patch('ArtifactGenerator/flux-system', { metadata: { annotations } })
        await s.push(CHANGE)
      },
      expect: fails('real', finding('suspended', 'ArtifactGenerator/', 'source.extensions.fluxcd.io/reconcile')),
    },
    {
      name: 'ArtifactGenerator: the first artifact that a pathPattern names is awaited',
      flux: '2.9',
      model: { workMs: ({ kind }) => (kind === 'ArtifactGenerator' ? 3000 : 0) },
      async arrange(s) {
        await byPattern(s)
        await s.webhook(denies('search'))
        await s.push({ cluster: [layerOfApp('search')], 'apps/search': [configMap('search')] })
      },
      expect: fails('real', finding('reconcile-failed', '/search', 'at least 2')),
    },
    {
      name: 'ArtifactGenerator: a layer on an artifact that its pathPattern never names is red',
      flux: '2.9',
      async arrange(s) {
        await byPattern(s)
        await s.push({ cluster: [layerOfApp('saerch')], 'apps/search': [configMap('search')] })
      },
      expect: fails('real', finding('source-not-found', 'app-saerch')),
    },
    {
      name: 'ArtifactGenerator: a failed build is red, though the old artifacts stay Ready',
      async arrange(s) {
        await generated(s)
        await s.push({ apps: null })
      },
      expect: fails('real', finding('reconcile-failed', 'ArtifactGenerator/', 'build failed')),
    },
  ].map((scenario) => ({ ...scenario, needs: 'source-watcher' })),
  ...['OCIRepository', 'Bucket'].map((kind) => ({
    name: `${kind} is read at v1beta2 where that is all there is`,
    flux: '2.3',
    needs: 'simulated-cluster',
    inputs: { revision: 'source' },
    async arrange(s) {
      s.apiVersions[kind] = 'source.toolkit.fluxcd.io/v1beta2'
      await on(s, kind)
      await s.push(CHANGE)
      s.publish()
    },
    expect: passes(),
  })),
  {
    name: 'with no right to fetch, `revision: source` warns that it may be behind',
    aboutTheGate: true,
    roles: 'read-only',
    inputs: { revision: 'source', 'request-reconcile': 'false' },
    arrange: healthyChange,
    expect: passes({ warnings: [finding('revision-unfetched', 'request-reconcile')] }),
  },
]
