/** A failure is annotated on the line that the commit changed. */
import assert from 'node:assert/strict'
import { stringify } from 'yaml'
import { fails, finding } from '../support/stage/expectations.js'
import { chart, deployment, inNamespace, layer, release } from '../support/stage/manifests.js'
import { denies, onMessage } from '../support/stage/webhooks.js'
import { withCharts } from './common.js'

const isOn = (wantedFile, text) => (s, run) => {
  const { file, line } = run.report.findings[0].location
  assert.deepEqual([file, s.remote.git.files(s.head)[file].split('\n')[line - 1].trim()], [wantedFile, text])
}

/** The layer `apps` is an overlay, whose patch the change takes from two replicas to minus one. */
export async function badPatch(s) {
  const manifest = (fields) => stringify(inNamespace(s.namespace, fields))
  const patch = (replicas) => manifest({ ...deployment('web'), spec: { replicas } })
  await s.deployed([layer('apps')], {
    'base/kustomization.yaml': 'resources: [web.yaml]\n',
    'base/web.yaml': manifest(deployment('web', '1', { replicas: 1 })),
    'apps/kustomization.yaml': 'resources: [../base]\npatches: [{path: scale.yaml}]\n',
    'apps/scale.yaml': patch(2),
  })
  await s.push({ 'apps/scale.yaml': patch(-1) })
}

/** The change edits the release `web`, which then has the message `bad`. The cluster refuses that. */
export const badRelease = (spec) => async (s) => {
  s.remote.charts.publish(chart('2.0.0', 'bad'))
  await withCharts(s, [release('web', { values: { size: 1 } })])
  await s.webhook(onMessage('bad', denies()))
  await s.push({ apps: [release('web', { values: { size: 1 }, ...spec })] })
}

export default [
  {
    name: "a bad value in an overlay's patch is annotated on the patch",
    needs: 'controllers',
    arrange: badPatch,
    expect: fails('real', finding('reconcile-failed', 'invalid-field')),
    verify: isOn('apps/scale.yaml', 'replicas: -1'),
  },
  {
    name: 'a release that fails is annotated on its changed value',
    arrange: badRelease({ values: { size: 1, message: 'bad' } }),
    expect: fails('real', finding('reconcile-failed', 'HelmRelease/')),
    verify: isOn('apps/helmrelease-web.yaml', 'message: bad'),
  },
  ...[false, true].map((shallow) => ({
    name: `a release that fails is annotated on its changed version, in a ${shallow ? 'shallow' : 'full'} checkout`,
    shallow,
    arrange: badRelease({ version: '2.0.0' }),
    expect: fails('real', finding('reconcile-failed', 'HelmRelease/')),
    verify: isOn('apps/helmrelease-web.yaml', 'version: 2.0.0'),
  })),
]
