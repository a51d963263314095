import { expect, test } from 'vitest'
import { backendsOf, imagesOf, missingPorts, needsOf, selects } from '../../src/workloads/references.ts'
import { mayRunOn } from '../../src/workloads/scheduling.ts'
import { deployment, statefulSet } from '../support/stage/manifests.js'

const web = (container, pod) => deployment('web', '1', { container, pod })
const mounted = (source, mount) =>
  web({ volumeMounts: [{ name: 'v', ...mount }] }, { volumes: [{ name: 'v', ...source }] })
const object = (kind, spec) => ({ kind, metadata: { name: 'web' }, spec })
const describe = ({ target, key, optional, readAtStart }) =>
  [`${target.kind}/${target.name}`, key, optional && 'optional', readAtStart && 'at start'].filter(Boolean).join(' ')

test.each([
  [web({ envFrom: [{ secretRef: { name: 'db', optional: true } }] }), ['Secret/db optional at start']],
  [
    web({ env: [{ valueFrom: { configMapKeyRef: { name: 'c', key: 'k' } } }] }),
    ['ConfigMap/c at start', 'ConfigMap/c k at start'],
  ],
  [mounted({ configMap: { name: 'c', items: [{ key: 'k' }] } }), ['ConfigMap/c', 'ConfigMap/c k']],
  [mounted({ secret: { secretName: 's' } }, { subPath: 'file' }), ['Secret/s at start']],
  [
    mounted({ projected: { sources: [{ secret: { name: 's' } }, { configMap: { name: 'c' } }] } }),
    ['ConfigMap/c', 'Secret/s'],
  ],
  [mounted({ configMap: { name: 'c' } }, { name: 'another' }), []],
  [mounted({ persistentVolumeClaim: { claimName: 'data' } }, { name: 'another' }), ['PersistentVolumeClaim/data']],
  [mounted({ ephemeral: { volumeClaimTemplate: { spec: { storageClassName: 'fast' } } } }), ['StorageClass/fast']],
  [web({}, { serviceAccountName: 'new', serviceAccount: 'old' }), ['ServiceAccount/new']],
  [web({}, { imagePullSecrets: [{ name: 'pull' }] }), ['Secret/pull optional']],
  [web({ env: 'A=b', envFrom: [null], volumeMounts: {} }, { volumes: [7] }), []],
  [object('PersistentVolumeClaim', { storageClassName: 'fast' }), ['StorageClass/fast']],
  [object('PersistentVolumeClaim', { storageClassName: '' }), []],
  [object('PersistentVolumeClaim', { storageClassName: 'manual', volumeName: 'disk' }), []],
  [
    statefulSet('db', '1', {
      pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'replaced' } }] },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: { storageClassName: 'fast' } }],
    }),
    ['StorageClass/fast'],
  ],
])('object %# needs what it names', (manifest, needs) => {
  expect(needsOf(manifest).map(describe)).toEqual(needs)
})

const POD = { initContainers: [{ image: 'init' }], containers: [{ image: 'app' }] }

test.each([
  ['Pod', POD, 'spec'],
  ['Rollout', { template: { spec: POD } }, 'spec.template.spec'],
  ['CronJob', { jobTemplate: { spec: { template: { spec: POD } } } }, 'spec.jobTemplate.spec.template.spec'],
])('a %s has images', (kind, spec, path) => {
  expect(imagesOf(object(kind, spec)).map(({ image, field }) => [image, field.join('.')])).toEqual([
    ['init', `${path}.initContainers.0.image`],
    ['app', `${path}.containers.0.image`],
  ])
})

test.each([
  [{ selector: { name: 'web' } }, true],
  [{ selector: { name: 'web', tier: 'front' } }, false],
  [{ selector: {} }, false],
  [{ selector: { name: 'web' }, type: 'ExternalName' }, false],
])('a Service of %j selects the pods of web: %s', (spec, isSelected) => {
  expect(selects(object('Service', spec), web())).toBe(isSelected)
})

test('a named port must be declared, with the same protocol', () => {
  const ports = [
    { targetPort: 'http' },
    { targetPort: 9090 },
    { targetPort: 'dns', protocol: 'UDP' },
    { targetPort: 'web' },
  ]
  const workload = web({ ports: [{ name: 'http' }, { name: 'dns' }] })
  expect(missingPorts(object('Service', { ports }), [workload]).map(({ name }) => name)).toEqual(['dns', 'web'])
})

test.each([
  [
    {
      defaultBackend: { service: { name: 'a' } },
      rules: [{ http: { paths: [{ backend: { service: { name: 'b' } } }] } }],
    },
    ['a', 'b'],
  ],
  [{ defaultBackend: { service: { name: 'redirect', port: { name: 'use-annotation' } } } }, []],
  [
    {
      rules: [
        {
          backendRefs: [
            { name: 'a', group: '' },
            { name: 'b', kind: 'Backend' },
            { name: 'c', weight: 0 },
          ],
        },
      ],
    },
    ['a'],
  ],
])('route %# has its backends', (spec, names) => {
  expect(backendsOf(object('Ingress', spec)).map(({ target }) => target.name)).toEqual(names)
})

const required = (...terms) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } } },
})
const where = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] })
const GPU = { key: 'gpu', value: 'yes', effect: 'NoSchedule' }

test.each([
  [{ nodeSelector: { pool: 'a' } }, [], true],
  [{ nodeSelector: { pool: 'b' } }, [], false],
  [{ nodeName: 'other' }, [], false],
  [required(where('pool', 'In', 'b'), where('cores', 'Gt', '4')), [], true],
  [required(where('pool', 'NotIn', 'a'), where('zone', 'Exists'), where('cores', 'Lt', '4')), [], false],
  [required(where('zone', 'DoesNotExist')), [], true],
  [required({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['other'] }] }), [], false],
  [{}, [GPU], false],
  [
    {},
    [
      { ...GPU, effect: 'PreferNoSchedule' },
      { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' },
    ],
    true,
  ],
  [{ tolerations: [{ key: 'gpu', value: 'yes' }] }, [GPU], true],
  [
    {
      tolerations: [
        { key: 'gpu', value: 'no' },
        { operator: 'Exists', effect: 'NoExecute' },
      ],
    },
    [GPU],
    false,
  ],
  [{ tolerations: [{ operator: 'Exists' }] }, [GPU], true],
])('pod %# may run on the node, or not', (spec, taints, may) => {
  const node = { metadata: { name: 'node-1', labels: { pool: 'a', cores: '8' } }, spec: { taints } }
  expect(mayRunOn({ spec }, node)).toBe(may)
})
