/** The pods are Ready, or the cause is plain, and yet the deploy does not serve. */
import assert from 'node:assert/strict'
import { shippedRoles } from '../../support/cluster/index.js'
import { fails, finding, passes } from '../../support/stage/expectations.js'
import { configMap, deployment, secret, statefulSet } from '../../support/stage/manifests.js'
import { CLIENT_SIDE, chartUpgrade } from './changes-common.js'
import {
  all,
  broken,
  change,
  fluxFirst,
  pointsAt,
  probed,
  running,
  SHORT_WINDOW,
  upgrade,
  web,
  withPods,
} from './common.js'

const service = (spec, metadata) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web', ...metadata },
  spec: { selector: { name: 'web' }, ports: [{ name: 'http', port: 80, targetPort: 'http' }], ...spec },
})

const ingress = (backend) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name: 'shop' },
  spec: { defaultBackend: { service: { name: backend, port: { number: 80 } } } },
})

/** `web` with a named port, and a label that its own selector does not use. */
function served({ port = 'http', tier = 'front', version = '1', ...spec } = {}) {
  const workload = web(version, { container: { ports: [{ name: port, containerPort: 8080 }] }, ...spec })
  workload.spec.template.metadata.labels.tier = tier
  return workload
}

const TYPO = { selector: { name: 'wbe' } }
const FRONT = { selector: { tier: 'front' } }
const chart = (version, name = 'web') => ({ name, labels: { 'helm.sh/chart': `web-${version}` } })
const lost = (...says) => broken(['endpoints-lost', 'the Service web', ...says])
const warns = (code, ...says) => passes({ warnings: [finding(code, ...says)] })

/** A role from before Services were read. */
const WITHOUT_SERVICES = shippedRoles('read-write').map(({ rules, ...rest }) => ({
  ...rest,
  rules: rules?.map((rule) => ({
    ...rule,
    resources: rule.resources.map((it) => (it === 'services' ? 'events' : it)),
  })),
}))

const SERVICES = [
  {
    name: "a typo in a Service's selector is red, on its line",
    arrange: change([served(), service()], [served(), service(TYPO)]),
    expect: lost('name=wbe'),
    verify: pointsAt(/selector:|name: wbe/),
  },
  {
    name: "a typo in a labelled Service's selector is red, started after Flux",
    async arrange(s) {
      await change([served(), service({}, chart(1))], [served(), service(TYPO, chart(2))])(s)
      await fluxFirst(s)
    },
    expect: lost('name=wbe'),
  },
  {
    name: 'a pod label that no longer matches its Service is red',
    arrange: change([served(), service(FRONT)], [served({ tier: 'edge' }), service(FRONT)]),
    expect: lost('Deployment/', 'tier=front'),
  },
  {
    name: 'a renamed container port that a Service needs is red',
    arrange: change([served(), service()], [served({ port: 'web' }), service()]),
    expect: lost('no port named http'),
  },
  {
    name: 'a targetPort that no pod has is red',
    arrange: change(
      [served(), service()],
      [served(), service({ ports: [{ name: 'http', port: 80, targetPort: 'web' }] })],
    ),
    expect: lost('no port named web'),
  },
  {
    name: 'a label that changes on the pods and the Service together is green, however slow the pods',
    inputs: { 'retry-window': '500ms' },
    arrange: change(
      [served(), service(FRONT)],
      [served({ tier: 'edge', version: '2' }), service({ selector: { tier: 'edge' } })],
      {
        'web:2': { readyMs: 3000 },
      },
    ),
    expect: passes(),
  },
  {
    name: "scaling a Service's workload to zero is green",
    arrange: change([served(), service({}, chart(1))], [served({ replicas: 0 }), service({}, chart(2))]),
    expect: passes(),
  },
  {
    name: "removing a Service's workload is green",
    arrange: change([served(), service()], [service({ sessionAffinity: 'ClientIP' })]),
    expect: passes(),
  },
  {
    name: 'a renamed workload whose Service is forgotten is a warning',
    arrange: change([served(), service()], [probed(deployment)('site', '1'), service()]),
    expect: warns('reference-missing', 'Service/', 'name=web'),
  },
  {
    name: 'a renamed workload whose Service is forgotten by its chart is one warning',
    arrange: chartUpgrade(
      [served(), probed(deployment)('worker', '1'), service({}, chart(1))],
      [probed(deployment)('site', '1'), service({}, chart(2))],
    ),
    expect: warns('reference-missing', 'Service/', 'name=web'),
  },
  {
    name: 'a renamed workload that its Service still selects is green, however slow the pods',
    arrange: change(
      [served(), service(FRONT)],
      [{ ...served({ version: '2' }), metadata: { name: 'site' } }, service(FRONT)],
      { 'web:2': { readyMs: 3000 } },
    ),
    expect: passes(),
  },
  {
    name: 'a workload that goes with its Service is green, beside a Service that never had pods',
    async arrange(s) {
      const unused = service(TYPO, { name: 'etcd' })
      await change([served(), service(), unused], [unused])(s)
    },
    expect: passes(),
  },
  {
    name: 'a client-side upgrade that only removes a pod label that its Service needs is red',
    needs: 'controllers',
    arrange: chartUpgrade(
      [served(), service(FRONT)],
      [web('1', { container: { ports: [{ name: 'http', containerPort: 8080 }] } }), service(FRONT)],
      CLIENT_SIDE,
    ),
    expect: lost('tier=front'),
  },
  {
    name: 'a Service that gives up its selector is green',
    arrange: change([served(), service()], [served(), service({ selector: undefined })]),
    expect: passes(),
  },
  {
    name: 'a Service that never had pods is green when its chart label changes',
    arrange: change([service(TYPO, chart(1, 'etcd'))], [service(TYPO, chart(2, 'etcd'))]),
    expect: passes(),
  },
  {
    name: 'a Service that the account may not read is green, and says so',
    aboutTheGate: true,
    roles: WITHOUT_SERVICES,
    inputs: { checks: 'reconcile, rollout' },
    arrange: change([served(), service(FRONT)], [served({ tier: 'edge' }), service(FRONT)]),
    expect: warns('rollout-unchecked', 'Deployment/', 'services'),
  },
].map((row) => ({ inputs: SHORT_WINDOW, ...row }))

const reading = (source, version = '1') => web(version, { container: { envFrom: [source] } })
const fromMap = (name) => reading({ configMapRef: { name } })
const notRestarted =
  (...wanted) =>
  (s, { report }) =>
    assert.deepEqual(
      report.changes.flatMap((it) => it.notRestarted ?? []),
      wanted.map((name) => `Deployment/${s.namespace}/${name}`),
    )

const REFERENCES = [
  {
    name: 'an Ingress that names no Service warns, on that line',
    arrange: change([service(), ingress('web')], [service(), ingress('wbe')]),
    expect: warns('reference-missing', 'Ingress/', /Service\/\S+\/wbe/),
    verify: pointsAt(/name: wbe/),
  },
  {
    name: "deleting an Ingress's Service warns",
    arrange: change([service(), ingress('web')], [ingress('web')]),
    expect: warns('reference-missing', 'Ingress/', /Service\/\S+\/web/),
  },
  {
    name: 'an Ingress that comes with its Service is green',
    arrange: change([], [service(), ingress('web')]),
    expect: passes(),
  },
  ...[
    [configMap('settings'), fromMap('settings')],
    [secret('settings'), reading({ secretRef: { name: 'settings' } })],
  ].map(([needed, workload]) => ({
    name: `deleting a ${needed.kind} that running pods need warns`,
    arrange: change([needed, workload], [workload]),
    expect: warns('reference-missing', `${needed.kind}/`, /Deployment\/\S+\/web/),
  })),
  {
    name: 'replacing a ConfigMap by one of another name is green',
    arrange: change([configMap('settings-a'), fromMap('settings-a')], [configMap('settings-b'), fromMap('settings-b')]),
    expect: passes(),
  },
  {
    name: 'a changed ConfigMap names the workload that still runs the old one',
    arrange: change([configMap('settings'), fromMap('settings')], [configMap('settings', 'new'), fromMap('settings')]),
    expect: passes(),
    verify: all(notRestarted('web'), (_s, { summary }) => assert.match(summary, /still runs? the old/)),
  },
  {
    name: 'a changed ConfigMap names no workload that the deploy restarts',
    arrange: change(
      [configMap('settings'), fromMap('settings')],
      [configMap('settings', 'new'), reading({ configMapRef: { name: 'settings' } }, '2')],
    ),
    expect: passes(),
    verify: notRestarted(),
  },
]

const liveness = (more) => ({
  container: { livenessProbe: { httpGet: { path: '/live', port: 8080 }, periodSeconds: 1, ...more } },
})

const PROBES = [
  {
    name: 'a new liveness probe that kills a Ready pod is red, on its line',
    inputs: SHORT_WINDOW,
    arrange: upgrade({ dead: true }, liveness({ failureThreshold: 2 })),
    expect: broken(['container-crashed', 'liveness probe']),
    verify: pointsAt(/livenessProbe:|path: \/live/),
  },
  { name: 'a new liveness probe that passes is green', arrange: upgrade({}, liveness()), expect: passes() },
  {
    name: 'an unchanged liveness probe is not waited for',
    inputs: { timeout: '40s' },
    arrange: change(
      [web('1', liveness({ initialDelaySeconds: 120 }))],
      [web('2', liveness({ initialDelaySeconds: 120 }))],
    ),
    expect: passes(),
  },
]

const mounting = (volume) => ({
  container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
  pod: { volumes: [{ name: 'data', ...volume }] },
})
const CLAIMING = web('2', mounting({ persistentVolumeClaim: { claimName: 'data' } }))
const claim = (storageClassName) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data' },
  spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
})
const SLOW_CLASS = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'slow' },
  provisioner: 'example.com/disks',
}

const VOLUMES = [
  {
    name: 'a claim that does not exist is red, on its line',
    arrange: change([web('1')], [CLAIMING]),
    expect: broken(['the PersistentVolumeClaim data does not exist']),
    verify: pointsAt(/claimName: data/),
  },
  {
    name: 'a storage class that does not exist is red',
    arrange: change([web('1')], [CLAIMING, claim('fats')]),
    expect: broken(['the StorageClass fats of the claim data does not exist']),
  },
  {
    name: 'a claim that is being provisioned outlasts the window',
    inputs: { timeout: '15s', 'retry-window': '500ms' },
    async arrange(s) {
      await s.cluster.apply(SLOW_CLASS)
      await change([web('1')], [CLAIMING, claim('slow')])(s)
    },
    expect: fails('timeout', finding('timeout', 'unbound'), { ready: true }),
  },
  {
    name: 'a mount that keeps failing is red',
    arrange: upgrade({}, mounting({ hostPath: { path: '/absent', type: 'Directory' } })),
    expect: broken(["the volume data can't be mounted", '/absent is not a directory']),
  },
].map((row) => ({ inputs: SHORT_WINDOW, ...row }))

async function fixBehindCrash(s) {
  const db = (version) => probed(statefulSet)('db', version)
  s.image('db:1', { exit: 1 })
  await running(s, [])
  await s.push({ apps: [db('1')] })
  await fluxFirst(s)
  await s.podShows('db', 'CrashLoopBackOff')
  await s.nextSecond()
  await s.push({ apps: [db('2')] })
}

const RECREATE = { strategy: { type: 'Recreate' } }
const CRASH = { exit: 1, log: ['starting', '::error::DATABASE_URL is not set', 'bye'] }
const LOGS = { ...SHORT_WINDOW, 'log-lines': '2' }

const OUTAGES = [
  {
    name: "a StatefulSet's fix behind its crashing pod is red, with the command that frees it",
    inputs: { ...SHORT_WINDOW, 'warn-only': 'already-failing' },
    arrange: fixBehindCrash,
    expect: broken(['old-pod-stuck', /kubectl delete pod db-0 -n \S+/]),
  },
  {
    name: "a StatefulSet's fix is green once its crashing pod is deleted",
    arrange: fixBehindCrash,
    async during(s) {
      await s.reaches('StatefulSet/db', 'the fix', ({ status }) => status.observedGeneration === 2)
      await s.undecided()
      await s.delete('Pod/db-0')
    },
    expect: passes(),
  },
  {
    name: 'a fourth like crash with no pod serving is red at once',
    inputs: { 'retry-window': '10m' },
    arrange: upgrade({ exit: 3 }, RECREATE),
    expect: broken(['exit code 3', 'no pod serves']),
  },
  {
    name: 'crashes have the whole window while an old pod serves',
    arrange: upgrade({ exit: 3, times: 5 }),
    expect: passes(),
  },
  {
    name: 'crashes with no pod serving have the whole window under retry-also',
    inputs: { 'retry-also': 'container-crashed' },
    arrange: upgrade({ exit: 3, times: 5 }, RECREATE),
    expect: passes(),
  },
  {
    name: 'a red counts the old pods that serve, and says that log-lines exists',
    inputs: SHORT_WINDOW,
    arrange: upgrade(CRASH, { replicas: 2, strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } }),
    expect: broken(['log-lines']),
    verify(s, { stdout, summary }) {
      assert.match(summary, /1 of 2 old pods/)
      assert.doesNotMatch(stdout + summary, /DATABASE_URL/)
      assert.equal(s.proxy.matching({ subresource: 'log' }).length, 0)
    },
  },
  {
    name: 'log-lines quotes the end of the run that crashed, as text',
    needs: 'simulated-cluster',
    roles: ['read-write', 'logs'],
    inputs: LOGS,
    arrange: upgrade(CRASH),
    expect: broken(['exit code 1']),
    verify(_s, { report, summary, stdout }) {
      assert.deepEqual(report.findings[0].log, CRASH.log.slice(1))
      assert.match(summary, /DATABASE_URL is not set/)
      assert.doesNotMatch(stdout, /^\s*::error::DATABASE_URL/m)
    },
  },
  {
    name: 'log-lines without its role names the role',
    aboutTheGate: true,
    inputs: LOGS,
    arrange: upgrade(CRASH),
    expect: broken(['exit code 1', 'rbac/logs.yaml']),
  },
]

/** Does something to the new pods once they are Ready, while the gate still observes them. */
const afterReady = (act) => async (s) => {
  await s.reaches('Deployment/web', 'the change', ({ metadata }) => metadata.generation > 1)
  await s.rolledOut('Deployment/web')
  await s.undecided()
  await act(s)
}

const OBSERVED = [
  ['a crash is red', (s) => s.image('web:2', { exit: 5 }), broken(['exit code 5'])],
  ['a pod that stops being Ready is red', (s) => s.image('web:2', { unready: true }), broken(['readiness-lost'])],
  [
    'an eviction is green, however slow the next pod',
    async (s) => {
      s.image('web:2', { pullMs: Infinity })
      await s.evict('web')
    },
    passes(),
  ],
  ['a scale-down is green', (s) => s.patch('Deployment/web', { spec: { replicas: 0 } }), passes()],
].map(([what, act, expect]) => ({
  name: `under observe, ${what}`,
  aboutTheGate: true,
  inputs: { ...SHORT_WINDOW, observe: '6s' },
  arrange: upgrade({}, { replicas: 2 }),
  during: afterReady(act),
  expect,
}))

export default withPods([...SERVICES, ...REFERENCES, ...PROBES, ...VOLUMES, ...OUTAGES, ...OBSERVED])
