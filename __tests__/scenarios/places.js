import assert from 'node:assert/strict'
import { fails, finding } from '../support/stage/expectations.js'
import { configMap, layer } from '../support/stage/manifests.js'
import { denies } from '../support/stage/webhooks.js'

/** The cluster is production, and the repository defines everything for staging too. */
const twoClusters = (s) =>
  s.deployed([layer('cluster', { path: './clusters/production' })], {
    'clusters/production': [layer('apps', { path: './apps/production' })],
    'clusters/staging': [layer('apps', { path: './apps/staging' })],
    'apps/production': [configMap('web')],
    'apps/staging': [configMap('web')],
  })

const annotatedOn = (file) => (_s, run) => assert.equal(run.annotations[0].file, file)

export default [
  {
    name: "a failure is annotated on this cluster's manifest of the object",
    async arrange(s) {
      await twoClusters(s)
      await s.push({ 'apps/production': [configMap('web', 'changed')] })
      await s.webhook(denies('web'))
    },
    expect: fails('real', finding('reconcile-failed', '/apps')),
    verify: annotatedOn('apps/production/configmap-web.yaml'),
  },
  {
    name: "a failure that names no object is annotated on this cluster's Kustomization",
    async arrange(s) {
      await twoClusters(s)
      await s.push({ 'apps/production': null })
    },
    expect: fails('real', finding('reconcile-failed', 'missing-path')),
    verify: annotatedOn('clusters/production/kustomization-apps.yaml'),
  },
]
