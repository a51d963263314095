import { stringify } from 'yaml'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { submodule, symlink } from '../support/remote/git.js'
import { configMap, deployment, layer } from '../support/stage/manifests.js'
import { claim, text, variable } from './common.js'

/** Commits manifests as the content of the submodule apps/vendor. They are kept on a branch of the same server. */
async function vendor(s, manifests, url = `http://${s.remote.host}/platform.git`) {
  const files = Object.fromEntries(manifests.map((it) => [`${it.metadata.name}.yaml`, text(s, it)]))
  return {
    '.gitmodules': `[submodule "vendor"]\n\tpath = apps/vendor\n\turl = ${url}\n`,
    'apps/vendor': submodule(await s.remote.git.commit(files, { branch: 'vendor' })),
  }
}

async function withSubmodule(s, url) {
  const tree = { apps: [configMap('own')], ...(await vendor(s, [configMap('theirs')], url)) }
  await s.deployed([layer('apps')], tree, { recurseSubmodules: true })
}

const FROM_SECRET = { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] } }
const SECRET = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'vars' }, stringData: { ID: 'abcdefgh', N: '1' } }

export default [
  {
    name: 'moving a submodule to an invalid manifest is red',
    needs: 'controllers',
    async arrange(s) {
      await withSubmodule(s)
      await s.push(await vendor(s, [configMap('theirs'), deployment('web', '1', { replicas: -1 })]))
    },
    expect: red(finding('apply-refused', 'Invalid value: -1'), { changes: ['created Deployment/web'] }),
  },
  {
    name: 'a layer that also reads a submodule, by a relative URL, is rehearsed',
    needs: 'controllers',
    // Flux 2.8 can't fetch such a submodule itself.
    flux: '2.9',
    async arrange(s) {
      await withSubmodule(s, '../platform.git')
      await s.push({ apps: [configMap('own', 'changed')] })
    },
    expect: green(['changed ConfigMap/own']),
  },
  {
    name: 'moving a submodule that cannot be fetched is said to be unrehearsed',
    needs: 'controllers',
    async arrange(s) {
      await withSubmodule(s)
      await s.push(await vendor(s, [configMap('theirs', 'changed')], `http://${s.remote.host}/private.git`))
    },
    pushed: false,
    expect: green([], { gap: 'the submodule apps/vendor' }),
  },
  ...[
    ['only a symlink', { apps: { link: symlink('../README.md') } }],
    ['an empty submodule', { apps: submodule('1'.repeat(40)) }],
  ].map(([what, change]) => ({
    name: `a folder that becomes ${what} is built as empty, and pruned`,
    needs: 'controllers',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [configMap('web')], 'README.md': '' })
      await s.push(change)
    },
    expect: green(['deleted ConfigMap/web']),
  })),
  {
    name: 'a claim that a range in .sourceignore leaves out is lost',
    needs: 'controllers',
    async arrange(s) {
      await s.deployed([layer('apps')], {
        apps: { 'a.yaml': text(s, configMap('web')), 'c.yaml': text(s, claim('data')) },
      })
      await s.push({ '.sourceignore': 'apps/[b-d].yaml\n' })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', 'data')),
  },
  {
    name: 'where Git converts line ends, a generated name is that of the blob',
    needs: 'controllers',
    async arrange(s) {
      const kustomization = { namespace: s.namespace, configMapGenerator: [{ name: 'conf', files: ['app.conf'] }] }
      const apps = { 'kustomization.yaml': stringify(kustomization), 'app.conf': 'one\n' }
      await s.deployed([layer('apps')], { apps, '.gitattributes': '* text eol=crlf\n' })
      await s.push({ apps: { ...apps, 'app.conf': 'two\n' } })
    },
    expect: green(['created ConfigMap/conf-tkgmmmg6d4', 'deleted ConfigMap/conf-hb6tb7gk88']),
  },
  {
    name: "a part of a Secret's variable is not made up and tried",
    needs: 'controllers',
    async arrange(s) {
      await s.deployed([SECRET, layer('apps', FROM_SECRET)], { apps: [configMap('plain')] })
      const web = deployment('web', '1', { replicas: variable('N:0:1') })
      await s.push({ apps: [configMap('plain', 'changed'), web] })
    },
    expect: green(['changed ConfigMap/plain', 'created Deployment/web: variable']),
  },
  {
    name: "a Secret's variable in a remote base is not called unset",
    needs: 'controllers',
    async arrange(s) {
      await s.deployed([SECRET, layer('apps', FROM_SECRET)], { apps: [configMap('plain')] })
      const shared = {
        'kustomization.yaml': 'resources: [far.yaml]',
        'far.yaml': text(s, configMap('far', variable('ID'))),
      }
      await s.commit({ shared }, { branch: 'shared' })
      const resources = ['configmap-plain.yaml', `http://${s.remote.host}/platform.git//shared?ref=shared`]
      await s.push({ 'apps/kustomization.yaml': stringify({ resources }) })
    },
    pushed: false,
    expect: green(['created ConfigMap/far: variable']),
  },
]
