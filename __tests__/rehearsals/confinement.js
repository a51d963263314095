import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { chmodSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { removeFolder, writeFiles } from '../support/files.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { listen } from '../support/servers.js'
import { configMap } from '../support/stage/manifests.js'
import { family, text } from './common.js'

const beside = (s, name) => join(dirname(s.workspace), name)
const remoteBase = (s, query) => `http://${s.remote.host}/platform.git//shared?${query}`
const kustomization = (s, fields) => ({
  'apps/kustomization.yaml': stringify({ namespace: s.namespace, resources: ['configmap-web.yaml'], ...fields }),
})
const withBase = (s, base) => kustomization(s, { resources: ['configmap-web.yaml', base] })

/** Puts the folder shared/ on a branch of its own, to serve as a remote base. */
const share = (s, resources) =>
  s.commit(
    { 'shared/kustomization.yaml': stringify({ resources }), 'shared/far.yaml': text(s, configMap('far')) },
    { branch: 'shared' },
  )

/** A folder of the runner's, with a Git repository and a file in it. */
function outside(s) {
  s.outside = mkdtempSync(join(tmpdir(), 'outside-'))
  spawnSync('git', ['init', '--template=', s.outside])
  writeFiles(s.outside, { 'private.txt': 'private' })
  return s.outside
}

const optionAsRef = (s) => `ref=${encodeURIComponent(`--upload-pack=touch ${s.outside}/ran;`)}`

function nothingRan(s) {
  const files = readdirSync(s.outside).sort()
  removeFolder(s.outside)
  assert.deepEqual(files, ['.git', 'private.txt'])
}

export default [
  {
    name: 'a remote base on the disk, with an option for its ref, is red and runs nothing',
    async arrange(s) {
      await family(s)
      await s.push(withBase(s, `file://${outside(s)}?${optionAsRef(s)}`))
    },
    pushed: false,
    expect: red(finding('build-failed', 'is not on the network').on('apps/kustomization.yaml', 'file://')),
    verify: nothingRan,
  },
  ...[
    ['is on the disk', (s) => `file://${outside(s)}`, "transport 'file' not allowed"],
    ['has an option for its ref', (s) => `file://${outside(s)}?${optionAsRef(s)}`, 'may not start with a dash'],
  ].map(([fault, address, says]) => ({
    name: `a remote base that names another which ${fault} is red`,
    async arrange(s) {
      await family(s)
      await share(s, [address(s)])
      await s.push(withBase(s, remoteBase(s, 'ref=shared')))
    },
    pushed: false,
    expect: red(finding('build-failed', says)),
    verify: nothingRan,
  })),
  {
    name: "a remote base with no scheme is cloned by the job's own Git settings, and git gets no token",
    async arrange(s) {
      await family(s)
      await share(s, ['far.yaml'])
      const patch = stringify([{ op: 'add', path: '/metadata/finalizers', value: ['github.com/keep'] }])
      const resources = ['configmap-web.yaml', 'github.com/team/platform.git//shared?ref=shared']
      await s.push(kustomization(s, { resources, patches: [{ target: { name: 'far' }, patch }] }))
      writeFiles(beside(s, 'bin'), { git: `#!/bin/sh\nenv >> ${beside(s, 'seen')}\nPATH=\${PATH#*:} exec git "$@"\n` })
      chmodSync(beside(s, 'bin/git'), 0o755)
      s.env = {
        PATH: `${beside(s, 'bin')}:${process.env.PATH}`,
        GITHUB_TOKEN: 'the-jobs-token',
        GIT_CONFIG_COUNT: '1',
        GIT_CONFIG_KEY_0: `url.http://${s.remote.host}/.insteadOf`,
        GIT_CONFIG_VALUE_0: 'https://github.com/team/',
      }
    },
    pushed: false,
    expect: green(['created ConfigMap/far']),
    verify(s) {
      const seen = readFileSync(beside(s, 'seen'), 'utf8')
      assert.match(seen, /GIT_ALLOW_PROTOCOL/)
      assert.doesNotMatch(seen, /the-jobs-token|^INPUT_/m)
      const { body } = s.proxy.requests.find(({ query, name }) => query.dryRun && name === 'far')
      assert.deepEqual(body.metadata.finalizers, ['github.com/keep'])
    },
  },
  {
    name: "a generator that reads one of the runner's files is red",
    async arrange(s) {
      await family(s)
      await s.push(kustomization(s, { configMapGenerator: [{ name: 'copy', files: [`${outside(s)}/private.txt`] }] }))
    },
    expect: red(finding('build-failed', 'is not in or below').on('apps/kustomization.yaml', 'private.txt')),
    verify: nothingRan,
  },
  {
    name: 'a kustomization with anchors and an inline plugin builds as it is written',
    needs: 'controllers',
    async arrange(s) {
      await family(s)
      const lines = [
        'resources: [configmap-web.yaml]',
        `namespace: ${s.namespace}`,
        'configMapGenerator:',
        '  - { name: a, literals: &words ["x=1"], options: &options { disableNameSuffixHash: true } }',
        '  - { name: b, literals: *words, options: *options }',
        'transformers:',
        '  - |',
        '    apiVersion: builtin',
        '    kind: PrefixTransformer',
        '    metadata: { name: prefix }',
        '    prefix: new-',
        '    fieldSpecs: [{ path: metadata/name }]',
      ]
      await s.push({ 'apps/kustomization.yaml': lines.join('\n') })
    },
    expect: green([...['a', 'b', 'web'].map((name) => `created ConfigMap/new-${name}`), 'deleted ConfigMap/web']),
  },
  {
    name: 'SIGTERM ends the git that flux started',
    async arrange(s) {
      await family(s)
      s.silent = await listen(createServer(() => Object.assign(s, { asked: true })))
      s.address = `http://127.0.0.1:${s.silent.port}/team/silent.git`
      await s.push(withBase(s, `git::${s.address}//base`))
    },
    async during(s) {
      const isCloning = () => spawnSync('ps', ['-A', '-ww', '-o', 'args=']).stdout.includes(s.address)
      try {
        await s.until('the clone', () => s.asked && isCloning())
        s.judge.kill('SIGTERM')
        await s.judge.result
        assert.ok(!isCloning())
      } finally {
        await s.silent.stop()
      }
    },
    pushed: false,
    expect: red(finding('interrupted'), { class: 'timeout' }),
  },
]
