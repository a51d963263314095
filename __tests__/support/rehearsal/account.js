import { createClient } from '../cluster/client.js'
import { shippedRoles } from '../cluster/index.js'
import { eventually } from '../waiting.js'

const TOKEN = '/api/v1/namespaces/flux-system/serviceaccounts/flux-deploy-gate-rehearse/token'
const tokens = new WeakMap()

async function install(cluster, rules = (all) => all) {
  await cluster.apply(...shippedRoles('rehearse').map((it) => (it.rules ? { ...it, rules: rules(it.rules) } : it)))
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: { expirationSeconds: 7200 } }
  const { token } = (await cluster.client.request('POST', TOKEN, { body })).status
  const client = createClient({ url: cluster.url, ca: cluster.ca, token })
  // Roles and policies take effect a moment after they are stored. This write can't succeed, guarded or not.
  const existing = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } }
  const isGuarded = () => client.create(existing).catch(({ message }) => message.includes('only send dry runs'))
  await eventually('the guard to take effect', isGuarded).finally(() => client.close())
  return token
}

/** Applies rbac/rehearse.yaml as it is shipped, and gives a token of its service account. */
export function rehearsalToken(cluster, rules) {
  if (!tokens.has(cluster)) tokens.set(cluster, install(cluster, rules))
  return tokens.get(cluster)
}

/** The text of a kubeconfig for that account. */
export async function rehearsalKubeconfig(cluster, server = cluster.url, rules = undefined) {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority-data': btoa(cluster.ca) } }],
    users: [{ name: 'test', user: { token: await rehearsalToken(cluster, rules) } }],
  })
}
