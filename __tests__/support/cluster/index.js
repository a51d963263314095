import { randomUUID } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseAllDocuments, stringify } from 'yaml'
import { createAuthority } from '../certificates.js'
import { PROJECT, removeFolder, temporaryFolder, writeFiles } from '../files.js'
import { findProgram, output } from '../programs.js'
import { eventually } from '../waiting.js'
import { createClient } from './client.js'
import { startControlPlane } from './control-plane.js'
import { fluxDefinitions, kindOfDefinition } from './kinds.js'
import { apiVersionOf } from './protocol.js'
import { startProxy } from './proxy.js'
import { startRealServer } from './real.js'
import { startSimulatedServer } from './simulated.js'

// kube-apiserver reads its token file once, so the users exist before anyone needs them.
const SPARE_USERS = 200
const RBAC = 'rbac.authorization.k8s.io'

const parseManifests = (text) =>
  parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter(Boolean)

/** The manifests of `rbac/<name>.yaml`. */
export const shippedRoles = (name) => parseManifests(readFileSync(join(PROJECT, 'rbac', `${name}.yaml`), 'utf8'))

async function realFluxDefinitions() {
  if (process.env.FLUX_CONTROLLERS) {
    const folder = join(process.env.FLUX_CONTROLLERS, 'crds')
    return readdirSync(folder).flatMap((file) => parseManifests(readFileSync(join(folder, file), 'utf8')))
  }
  const components = [
    '--components=source-controller,kustomize-controller,helm-controller',
    '--components-extra=source-watcher',
  ]
  const manifests = parseManifests(await output(findProgram('flux'), ['install', '--export', ...components]))
  const definitions = manifests.filter(({ kind }) => kind === 'CustomResourceDefinition')
  // The model is of Flux 2.9, and the program may be older.
  const generator = definitions.find(({ spec }) => spec.names.kind === 'ArtifactGenerator')
  for (const { schema } of generator.spec.versions) {
    const { properties } = schema.openAPIV3Schema.properties.spec
    properties.pathPattern ??= { type: 'string' }
    delete properties.artifacts.items.properties.name.pattern
  }
  return definitions
}

let credentials
async function createCredentials() {
  const authority = await createAuthority()
  return { authority, ca: authority.cert, tls: await authority.issue() }
}

/**
 * Starts an API server on loopback: one in this process or, with `real`, etcd and kube-apiserver. `flux` is the
 * release whose API versions the simulated one serves; a real one gets Flux's own CRDs. `false` installs none.
 * With `pods`, a real one also gets kube-controller-manager and kube-scheduler.
 */
export async function startCluster({ real = false, flux = '2.9', pods = false } = {}) {
  credentials ??= createCredentials()
  const { authority, ca, tls } = await credentials
  const adminToken = randomUUID()
  const spare = Array.from({ length: SPARE_USERS }, (_, index) => [randomUUID(), `user-${index}`])
  const users = new Map([[adminToken, 'admin'], ...spare])
  const definitions = flux ? (real ? await realFluxDefinitions() : fluxDefinitions(flux)) : []
  const server = await (real ? startRealServer : startSimulatedServer)({ tls, ca, users, adminToken })
  const connect = (agent) => createClient({ url: server.innerUrl, ca, token: adminToken, agent })
  const client = connect()
  const folder = temporaryFolder()
  const shippedUsers = {}
  const proxies = []

  /** Applies manifests in order. A CRD is served by the time the next one is applied. */
  async function apply(...manifests) {
    for (const manifest of manifests) {
      await client.apply(manifest)
      if (manifest.kind !== 'CustomResourceDefinition') continue
      const { group, kind, versions } = kindOfDefinition(manifest)
      const type = { apiVersion: apiVersionOf({ group, version: versions[0] }), kind }
      await eventually(`${kind} to be served`, () => client.list(type).catch(() => false))
    }
  }

  async function createUser(manifests) {
    const [token, name] = spare.shift()
    const roles = manifests.filter(({ kind }) => kind === 'Role' || kind === 'ClusterRole')
    for (const role of roles) {
      const metadata = { name: `${name}-${role.metadata.name}`, namespace: role.metadata.namespace }
      const roleRef = { apiGroup: RBAC, kind: role.kind, name: metadata.name }
      const subjects = [{ apiGroup: RBAC, kind: 'User', name }]
      await apply(
        { ...role, metadata },
        { apiVersion: role.apiVersion, kind: `${role.kind}Binding`, metadata, roleRef, subjects },
      )
    }
    await server.rolesTakeEffect(name, roles)
    return { name, token }
  }

  /** `{ name, token }` of `admin`, or of a user bound to exactly `read-only`, `read-write` or the given roles. */
  async function user(roles) {
    if (roles === 'admin') return { name: 'admin', token: adminToken }
    if (typeof roles !== 'string') return createUser(roles)
    shippedUsers[roles] ??= createUser(shippedRoles(roles))
    return shippedUsers[roles]
  }

  async function writeKubeconfig(url, roles = 'admin') {
    const name = randomUUID()
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      clusters: [{ name: 'test', cluster: { server: url, 'certificate-authority-data': btoa(ca) } }],
      users: [{ name: 'test', user: { token: (await user(roles)).token } }],
    }
    writeFiles(folder, { [name]: stringify(config) })
    return join(folder, name)
  }

  const addNamespace = (name) => apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })
  await Promise.all([...['default', 'flux-system'].map(addNamespace), ...definitions.map((crd) => apply(crd))])
  let stopControlPlane

  async function stop() {
    client.close()
    await stopControlPlane?.()
    await Promise.all([...proxies, server].map((each) => each.stop()))
    removeFolder(folder)
  }

  if (real && pods) {
    stopControlPlane = await startControlPlane(client, await writeKubeconfig(server.url)).catch((error) =>
      stop().then(() => Promise.reject(error)),
    )
  }

  return {
    real,
    url: server.url,
    ca,
    authority,
    client,
    /** A further client for the administrator, which its user closes. It signs its writes as `agent`. */
    connect,
    apply,
    addNamespace,
    serveLogs: server.serveLogs,
    user,
    restart: server.restart,
    seed: server.seed,
    /** The path of a kubeconfig for the roles that `user` takes. */
    kubeconfig: (roles) => writeKubeconfig(server.url, roles),
    /**
     * Adds a validating webhook for a namespace, and returns the function that removes it. `review` gets
     * `{ operation, kind, namespace, name, object, oldObject, dryRun }` and gives nothing, `{ deny: text }` or `'hang'`.
     * A real server gives up on it after two seconds, or after thirty if it is `patient`.
     */
    addWebhook: (
      namespace,
      review,
      { name = 'validate.policy.example.com', resources = ['configmaps'], patient } = {},
    ) => server.addWebhook({ name, namespace, resources, review, patient }),
    async startProxy() {
      const proxy = await startProxy({ target: server.innerUrl, tls, ca })
      proxies.push(proxy)
      return { ...proxy, kubeconfig: (roles) => writeKubeconfig(proxy.url, roles) }
    },
    stop,
  }
}
