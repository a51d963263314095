import { createPublicKey, randomUUID } from 'node:crypto'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { removeFolder, temporaryFolder, writeFiles } from '../files.js'
import { startProcess } from '../process.js'
import { assertRunning, findProgram, stopProcess } from '../programs.js'
import { freePorts, listen, readBody, sendJson } from '../servers.js'
import { eventually } from '../waiting.js'
import { createClient } from './client.js'
import { resourceOf, scopeOf } from './protocol.js'

const PROBE = 'webhook-probe'
const PUTS_AT_ONCE = 128
/** The servers share their cores with all that is tested, so they spend memory to collect garbage less often. */
const GO = { GOGC: '400' }

export const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${value}`)

async function serveWebhook(tls, review) {
  const server = createServer(tls, async (incoming, response) => {
    const { apiVersion, kind, request } = JSON.parse(await readBody(incoming).catch(() => '{}'))
    if (!request) return
    const resource = resourceOf(request.resource.resource, request.subResource)
    const flattened = { ...request, kind: request.kind.kind, resource }
    const answer = request.name === PROBE ? { deny: PROBE } : await review(flattened)
    if (answer === 'hang') return
    const status = answer === 'conflict' ? { code: 409, reason: 'Conflict' } : answer?.deny && { message: answer.deny }
    const verdict = { allowed: !status, status }
    sendJson(response, 200, { apiVersion, kind, response: { uid: request.uid, ...verdict } })
  })
  return listen(server)
}

async function addWebhook({ client, tls, ca }, { name, namespace, resources, review, patient }) {
  const server = await serveWebhook(tls, (request) =>
    resources.includes(request.resource) ? review(request) : undefined,
  )
  const operations = ['CREATE', 'UPDATE', 'DELETE']
  const configuration = await client.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: randomUUID() },
    webhooks: [
      {
        name,
        clientConfig: { url: `https://127.0.0.1:${server.port}/validate`, caBundle: btoa(ca) },
        rules: [
          { apiGroups: ['*'], apiVersions: ['*'], operations, resources: [...new Set([...resources, 'configmaps'])] },
        ],
        matchConditions: [
          {
            name: 'scope',
            expression: `(has(request.namespace) ? request.namespace + '-' : request.name).matches('${scopeOf(namespace)}')`,
          },
        ],
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Fail',
        timeoutSeconds: patient ? 30 : 2,
      },
    ],
  })
  const probe = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: PROBE } }
  const refusal = () => client.apply(probe, { dryRun: true }).then(() => '', String)
  await eventually('the webhook to be called', async () => (await refusal()).includes('denied'))
  return async () => {
    await client.delete(configuration)
    await eventually('the webhook to be dropped', async () => !(await refusal()))
    await server.stop()
  }
}

/** The authorizer reads roles from a cache, so ask it about the first rule of each. */
async function rolesTakeEffect(client, user, roles) {
  for (const { metadata, rules } of roles) {
    const rule = rules?.find(({ resources }) => resources)
    if (!rule) continue
    const [resource, subresource] = rule.resources[0].split('/')
    const target = { resource, subresource, name: rule.resourceNames?.[0], namespace: metadata.namespace }
    const spec = { user, resourceAttributes: { ...target, verb: rule.verbs[0], group: rule.apiGroups[0] } }
    const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec }
    await eventually(`the role ${metadata.name}`, async () => (await client.create(review)).status.allowed)
  }
}

/** Puts objects of core kinds straight into etcd, far faster than the API server would take them. */
async function seed(etcdUrl, objects) {
  const put = (object) => {
    const { kind, metadata } = object
    const key = `/registry/${kind.toLowerCase()}s/${metadata.namespace}/${metadata.name}`
    return { requestPut: { key: btoa(key), value: btoa(JSON.stringify(object)) } }
  }
  for (let from = 0; from < objects.length; from += PUTS_AT_ONCE) {
    const body = JSON.stringify({ success: objects.slice(from, from + PUTS_AT_ONCE).map(put) })
    const response = await fetch(`${etcdUrl}/v3/kv/txn`, { method: 'POST', body })
    const answer = await response.text()
    if (!response.ok) throw new Error(`etcd refused the objects: ${answer}`)
  }
}

/** etcd and kube-apiserver from PATH, on loopback. `users` maps tokens to names. */
export async function startRealServer({ tls, ca, users, adminToken }) {
  const programs = { etcd: findProgram('etcd'), server: findProgram('kube-apiserver') }
  const folder = temporaryFolder()
  const [port, etcdPort, peerPort] = await freePorts(3)
  const [url, etcdUrl, peerUrl] = [
    `https://127.0.0.1:${port}`,
    `http://127.0.0.1:${etcdPort}`,
    `http://127.0.0.1:${peerPort}`,
  ]
  const tokens = [...users].map(
    ([token, name]) => `${token},${name},${name}${name === 'admin' ? ',system:masters' : ''}`,
  )
  const publicKey = createPublicKey(tls.key).export({ type: 'spki', format: 'pem' })
  writeFiles(folder, { ...tls, ca, publicKey, tokens: tokens.join('\n') })
  const client = createClient({ url, ca, token: adminToken })

  const etcd = startProcess(
    programs.etcd,
    flags({
      'data-dir': join(folder, 'etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
      'unsafe-no-fsync': true,
    }),
    { env: GO },
  )
  const serverFlags = flags({
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '10.0.0.0/16',
    'tls-cert-file': 'cert',
    'tls-private-key-file': 'key',
    'client-ca-file': 'ca',
    'token-auth-file': 'tokens',
    'authorization-mode': 'RBAC',
    // Only the node lifecycle controller would lift this taint, and it needs kubelets that send heartbeats.
    'disable-admission-plugins': 'TaintNodesByCondition',
    'service-account-issuer': url,
    'service-account-key-file': 'publicKey',
    'service-account-signing-key-file': 'key',
  })
  let server

  async function start() {
    server = startProcess(programs.server, serverFlags, { cwd: folder, env: GO })
    const ready = () => {
      assertRunning('etcd', etcd)
      assertRunning('kube-apiserver', server)
      return client.request('GET', '/readyz').catch(() => false)
    }
    await eventually('kube-apiserver', ready, { everyMs: 200 })
  }

  async function stop() {
    client.close()
    await Promise.all([server, etcd].map(stopProcess))
    removeFolder(folder)
  }

  await start().catch((error) => stop().then(() => Promise.reject(error)))
  return {
    url,
    innerUrl: url,
    stop,
    seed: (objects) => seed(etcdUrl, objects),
    restart: () => stopProcess(server).then(start),
    addWebhook: (webhook) => addWebhook({ client, tls, ca }, webhook),
    rolesTakeEffect: (user, roles) => rolesTakeEffect(client, user, roles),
  }
}
