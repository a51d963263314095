import { stringify } from 'yaml'
import { WITH_LOOKUPS } from '../scenarios/common.js'
import { configMap, layer } from '../support/stage/manifests.js'
import { denies, deniesDelete } from '../support/stage/webhooks.js'
import { gatedFile } from './samples.js'

const REFUSES_DELETES = {
  apiVersion: 'kyverno.io/v1',
  kind: 'ClusterPolicy',
  metadata: { name: 'owned-routes' },
  spec: {
    validationFailureAction: 'Enforce',
    rules: [
      {
        name: 'needs-owner',
        match: { any: [{ resources: { kinds: ['HTTPRoute'] } }] },
        validate: {
          deny: { conditions: { any: [{ key: '{{ request.object.spec.owner }}', operator: 'Equals', value: '' }] } },
        },
      },
    ],
  },
}

/** A scenario in which every check has something to find. */
export const troubledDeploy = {
  flux: '2.8',
  roles: WITH_LOOKUPS,
  inputs: { checks: 'all', retired: 'retired.yaml' },
  async arrange(s) {
    const layers = [
      layer('kept', { prune: false }),
      layer('infra'),
      layer('apps', { dependsOn: ['infra'] }),
      layer('shop', { dependsOn: ['apps'] }),
    ]
    await s.deployed(layers, {
      infra: [configMap('dns'), configMap('route')],
      kept: [configMap('spare')],
      apps: [configMap('web')],
      shop: [configMap('cart')],
    })
    await s.webhook((request) => deniesDelete('route')(request) ?? denies('web')(request))
    await s.push({ infra: [configMap('dns')] })
    await s.fetch()
    await s.fails('infra', 'PruneFailed')
    await s.warnings('infra')
    await s.reconcile('infra')
    await s.push({
      kept: [],
      apps: [configMap('web', 'changed')],
      'extra/kustomization.yaml': `${gatedFile(20)}resources: [policy.yaml]\n`,
      'extra/policy.yaml': stringify(REFUSES_DELETES),
      'extra/forgotten.yaml': stringify(configMap('forgotten', 'hello', { labels: { team: 'a/b' } })),
      'retired.yaml': stringify([{ apiVersion: 'v1', kind: 'ConfigMap', namespace: s.namespace, name: 'cart' }]),
    })
  },
}
