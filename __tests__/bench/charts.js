import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { service, UNWATCHED } from '../rehearsals/common.js'
import { startCli } from '../support/action.js'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { startProcess } from '../support/process.js'
import { output, programOnPath } from '../support/programs.js'
import { startRemote } from '../support/remote/index.js'
import {
  configMap,
  deployment,
  inNamespace,
  layer,
  release,
  source,
  workloadChart,
} from '../support/stage/manifests.js'
import { inTurns, median, row, several, spread, time, times } from './figures.js'
import { ending, onStage } from './gate.js'
import { preparePullRequest } from './rehearsals.js'

const NAME = '{{ .Release.Name }}'
const SHARED_BY = 50

/** A Deployment, a Service and a ConfigMap. Each version runs another image. */
const webChart = (version) => ({
  ...workloadChart(version, {
    manifests: [
      deployment(NAME, '', { container: { name: 'app', image: '{{ .Values.image }}' } }),
      service(NAME),
      configMap(NAME, '{{ .Values.message }}'),
    ],
  }),
  'values.yaml': stringify({ image: `example.com/app:${version}`, message: 'hello' }),
})

const yaml = (...manifests) => manifests.map((it) => stringify(inNamespace('flux-system', it))).join('---\n')

/** A bootstrapped repository with a layer for each release. One value is edited after the commit. */
async function repositoryOf(size, remote, workspace) {
  const names = several(size, (index) => `app-${index}`)
  const app = (name, message) => ({
    [`${name}/kustomization.yaml`]: 'resources: [release.yaml]\n',
    [`${name}/release.yaml`]: yaml(release(name, { message })),
  })
  writeFiles(workspace, {
    'cluster/flux-system/gotk-sync.yaml': yaml(
      source(remote.host, 'GitRepository'),
      layer('flux-system', { path: './cluster' }),
    ),
    'cluster/apps.yaml': yaml(
      source(remote.host, 'HelmRepository', { name: 'charts' }),
      ...names.map((name) => layer(name)),
    ),
    ...Object.assign({}, ...names.map((name) => app(name, 'one'))),
  })
  const git = (...args) => output('git', args, { cwd: workspace, env: { PATH: process.env.PATH } })
  await git('init', '--template=')
  await git('add', '.')
  await git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Base')
  writeFiles(workspace, app('app-0', 'two'))
}

export async function render({ rounds, scale }) {
  const [remote, folder] = [await startRemote(), temporaryFolder()]
  remote.charts.publish(webChart('1.0.0'))
  const [few, many] = [80, 800].map((size) => Math.ceil(size * scale))
  const gateAmong = (size) => async () => {
    const flags = ['--checks', 'render', '--base', 'HEAD', '--registries', remote.host, '--json']
    const { report, durationMs } = await startCli(flags, { workspace: join(folder, `${size}`) }).result
    assert.match(report.changes.find(({ object }) => object.kind === 'ConfigMap').diff, /\+ {2}message: two/)
    return durationMs
  }
  async function fluxLocal() {
    const options = {
      cwd: join(folder, `${few}`),
      env: { PATH: process.env.PATH, HOME: folder, KUBECONFIG: '/dev/null' },
    }
    const run = await startProcess('flux-local', ['diff', 'hr', '-A', '--path', 'cluster'], options).result
    assert.match(run.stdout, /\+ +message: two/, run.stderr)
    return run.durationMs
  }
  try {
    for (const size of [few, many]) await repositoryOf(size, remote, join(folder, `${size}`))
    const contestants = {
      few: gateAmong(few),
      many: gateAmong(many),
      ...(programOnPath('flux-local') && { fluxLocal }),
    }
    const samples = await inTurns(rounds, contestants)
    const growth = median(samples.many) / median(samples.few)
    const share = samples.fluxLocal && median(samples.few) / median(samples.fluxLocal)
    return [
      row(`Rendering one value among ${few} releases: gate`, spread(samples.few)),
      row('`flux-local diff hr`', share ? spread(samples.fluxLocal) : 'not on PATH'),
      ...(share
        ? [row('The first over the second', times(share), { 'a tenth': share <= 0.1, 'a twentieth': share <= 0.05 })]
        : []),
      row(`Among ${many}: gate`, spread(samples.many)),
      row(`That over ${few}`, times(growth), { '10 ×': growth <= 10 }),
    ]
  } finally {
    await remote.stop()
    removeFolder(folder)
  }
}

/** What a team would script: pull the chart, render it before and after, and send a dry run. A failure throws. */
export async function helmScript({ cluster, remote, namespace, workspace }) {
  const [home, KUBECONFIG] = [dirname(workspace), await cluster.kubeconfig('admin')]
  const run = (program, args, stdin) =>
    output(program, args, { cwd: home, env: { PATH: process.env.PATH, HOME: home, KUBECONFIG }, stdin })
  const template = (name, { chart, version, values = {} }) => {
    writeFileSync(join(home, 'values.json'), JSON.stringify(values))
    return run('helm', [
      'template',
      name,
      `${chart}-${version}.tgz`,
      '--is-upgrade',
      '-n',
      namespace,
      '-f',
      'values.json',
    ])
  }
  return {
    pull: ({ chart, version }) =>
      run('helm', ['pull', chart, '--repo', `http://${remote.host}/charts`, '--version', version]),
    template,
    async dryRun(name, next) {
      const flags = ['--server-side', '--force-conflicts', '--field-manager=helm-controller', '--dry-run=server']
      await run('kubectl', ['apply', ...flags, '-n', namespace, '-f', '-'], await template(name, next))
    },
  }
}

export const chartBump = ({ rounds, scale }) =>
  onStage({ model: { concurrent: 8 } }, async (s) => {
    const names = several(Math.ceil(SHARED_BY * scale), (index) => `app-${index}`)
    const [old, next] = ['1.0.0', '1.1.0'].map((version) => ({ chart: 'app', version }))
    const apps = (spec, first) => [
      configMap('plain', first?.plain),
      ...names.map((name, index) => release(name, { ...UNWATCHED, ...spec, ...(index === 0 && first?.spec) })),
    ]
    for (const { version } of [old, next]) s.remote.charts.publish(webChart(version))
    await s.apply(source(s.remote.host, 'HelmRepository', { name: 'charts' }))
    await s.deployed([layer('apps')], { apps: apps() })

    async function gateOn(branch, change, changed) {
      await s.push({ apps: change }, { branch })
      const start = await preparePullRequest({ ...s, workspace: join(dirname(s.workspace), branch) })
      return async () => {
        const { report, durationMs } = await ending(start())
        assert.equal(
          report.changes.filter(({ notRehearsed, notRendered }) => !notRehearsed && !notRendered).length,
          changed,
        )
        return durationMs
      }
    }
    const helm = await helmScript(s)
    await helm.pull(old)
    const { gate, script, value, plain } = await inTurns(rounds, {
      gate: await gateOn('bump', apps({ version: next.version }), 2 * names.length),
      async script() {
        const startedAt = performance.now()
        await helm.pull(next)
        for (const name of names) {
          await helm.template(name, old)
          await helm.dryRun(name, next)
        }
        return performance.now() - startedAt
      },
      value: await gateOn('value', apps({}, { spec: { message: 'changed' } }), 2),
      plain: await gateOn('plain', apps({}, { plain: 'changed' }), 1),
    })
    const [ratio, extraMs] = [median(gate) / median(script), median(value) - median(plain)]
    return [
      row(`Rehearsing a chart bump that ${names.length} releases share: gate`, spread(gate)),
      row('`helm pull`, then `helm template` twice and a dry run for each', spread(script)),
      row('The first over the second', times(ratio), { half: ratio <= 0.5 }),
      row("Rehearsing one of a release's values", spread(value)),
      row('Its cost over a plain manifest', time(extraMs), { '1 s': extraMs <= 1000 }),
    ]
  })
