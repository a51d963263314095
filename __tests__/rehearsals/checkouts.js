import assert from 'node:assert/strict'
import { mkdirSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ORIGIN } from '../support/flux/types.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { configMap, deployment, layer } from '../support/stage/manifests.js'
import { holds } from '../support/stage/webhooks.js'
import { claim, edit, family, text } from './common.js'

const usage = (error) => red(error, { class: 'usage' })

/** An OCI artifact that is made from the folder k8s/. */
async function fromSubfolder(s) {
  s.publishChange = () => {
    const files = Object.entries(s.remote.git.files(s.head)).map(([path, text]) => [path.replace('k8s/', ''), text])
    s.remote.registry.publish('flux-system', 'latest', Object.fromEntries(files), {
      annotations: { [ORIGIN]: `main@sha1:${s.head}` },
    })
  }
  await s.push({ 'k8s/apps': [configMap('web')] })
  s.publishChange()
  await s.addSource('OCIRepository')
  await s.apply(layer('apps', { on: 'OCIRepository' }))
  await s.settle()
  await s.push({ 'k8s/apps': [configMap('web'), deployment('web', '1', { replicas: -1 })] })
}

export default [
  {
    name: 'source-root names the folder that the artifact is made from',
    inputs: { 'source-root': 'k8s' },
    history: ['shallow', 'full'],
    arrange: fromSubfolder,
    expect: red(finding('apply-refused').on('k8s/apps/deployment-web.yaml', 'replicas'), {
      changes: ['created Deployment/web'],
    }),
  },
  {
    name: 'a wrong source-root is never green',
    arrange: fromSubfolder,
    pushed: false,
    expect: usage(finding('source-root-wrong', 'apps')),
  },
  {
    name: 'in a terminal, edits and new files that are not committed count',
    command: true,
    history: 'full',
    async arrange(s) {
      await family(s)
      s.uncommitted = {
        'apps/configmap-web.yaml': `\uFEFF${text(s, configMap('web', 'changed')).replaceAll('\n', '\r\n')}`,
        'infra/a new one.yaml': text(s, configMap('new')),
        'infra/scratch.yaml': 'not: [yaml',
        '.gitignore': 'scratch.yaml\n',
      }
    },
    pushed: false,
    expect: green(['changed ConfigMap/web', 'created ConfigMap/new']),
  },
  {
    name: 'a checkout that is behind does not undo what came since',
    history: ['by commit', 'full'],
    async arrange(s) {
      await family(s)
      const parent = s.head
      await s.commit({ infra: [configMap('base', 'newer'), claim('data')] })
      await s.fetch()
      await s.settle()
      await s.push({ apps: [configMap('web', 'changed')] }, { branch: 'topic', parent })
    },
    pushed: false,
    expect: green(['changed ConfigMap/web'], { notices: [finding('checkout-behind')] }),
  },
  {
    name: 'a change of several commits is rehearsed whole',
    async arrange(s) {
      await family(s)
      await s.push({ infra: [configMap('base', 'changed')] })
      await s.push({ apps: [configMap('web', 'changed')] })
    },
    expect: green(['changed ConfigMap/base', 'changed ConfigMap/web']),
  },
  {
    name: 'a remote base that cannot be fetched is infrastructure',
    inputs: { 'retry-window': '1s' },
    async arrange(s) {
      await family(s)
      await s.push({ 'apps/kustomization.yaml': 'resources:\n  - https://127.0.0.1:0/base.yaml\n' })
    },
    pushed: false,
    expect: red(finding('retries-exhausted', 'remote-base-unreachable'), { class: 'infrastructure' }),
  },
  {
    name: 'a selection that matches nothing is a usage error',
    inputs: { kustomizations: '*/typo' },
    arrange: edit([], [configMap('web')]),
    pushed: false,
    expect: usage(finding('selection-empty', '*/typo')),
  },
  {
    name: 'without flux it says how to get it',
    async arrange(s) {
      await edit([], [])(s)
      s.env = { PATH: s.workspace }
    },
    pushed: false,
    expect: usage(finding('flux-missing', 'fluxcd/flux2/action')),
  },
  {
    name: 'SIGTERM leaves no file behind',
    async arrange(s) {
      await edit([], [configMap('web')])(s)
      s.hold = holds('web')
      await s.webhook(s.hold)
      s.env = { TMPDIR: join(dirname(s.workspace), 'temporary') }
      mkdirSync(s.env.TMPDIR)
    },
    async during(s) {
      await s.until('the dry run', () => s.hold.reached)
      assert.equal(readdirSync(s.env.TMPDIR).length, 1)
      s.judge.kill('SIGTERM')
    },
    pushed: false,
    expect: red(finding('interrupted'), { class: 'timeout' }),
    verify: (s) => assert.deepEqual(readdirSync(s.env.TMPDIR), []),
  },
]
