/** Builds a `Cluster` from a kubeconfig, out of the other files of this folder. */
import { setMaxListeners } from 'node:events'
import { Client } from './client.ts'
import { ServerClock } from './clock.ts'
import type { Cluster, KubeObject, ObjectName, Resource } from './cluster.ts'
import { Credentials } from './credentials.ts'
import { Discovery } from './discovery.ts'
import { dryRunDelete, dryRunWrite } from './dry-run.ts'
import { readContext } from './kubeconfig.ts'
import { limitsOf } from './limits.ts'
import { Mirrors } from './mirror.ts'
import { callFor, getObject, listObjects, readLog } from './objects.ts'
import { createAgent } from './proxy.ts'
import { keysOf } from './selectors.ts'
import { Transport } from './transport.ts'

interface ConnectOptions {
  kubeconfig?: string
  context?: string
  retryWindowMs: number
  /** The run's `timeout`, which sets how long a silent connection is trusted. */
  timeoutMs: number
  signal: AbortSignal
  /** Writes a line to the live log. */
  note(text: string): void
}

/** A write shows up on a sound watch within milliseconds. */
const ECHO_MS = 2000

/** Reads the kubeconfig. The first request is made by the first call. */
export async function connect(options: ConnectOptions): Promise<Cluster> {
  const { timeoutMs, note } = options
  const context = readContext(options.kubeconfig, options.context)
  const { server } = context
  const closed = new AbortController()
  const { signal } = closed
  setMaxListeners(0, signal)
  const limits = limitsOf(timeoutMs, options.retryWindowMs)
  const clock = new ServerClock()
  const agent = await createAgent(server, signal)
  const transport = new Transport(server, agent, clock)
  const credentials = new Credentials(context, { clock, limits, signal })
  const client = new Client({ address: server.url.origin, transport, credentials, clock, limits, signal, note })
  const discovery = new Discovery(client)
  const mirrors = new Map<string, Mirrors>()
  const onQuiet = () => transport.dropIdleConnections()
  let outageAtClose: string | undefined

  function close(reason?: unknown): void {
    if (signal.aborted) return
    outageAtClose = client.outage()
    closed.abort(reason)
    for (const ofKind of mirrors.values()) ofKind.close(signal.reason)
    setImmediate(() => agent.destroy())
  }

  /** Our own write is a free test of the watches: if it is not echoed, every watch that has been as quiet is reopened. */
  function expectEcho(resource: Resource, name: ObjectName, sentAt: number): void {
    const check = () => {
      const quiet = [...mirrors.values()].flatMap(({ watches }) => [...watches]).filter((it) => it.heardAt < sentAt)
      if (!quiet.some((watch) => watch.covers(resource, name))) return
      onQuiet()
      for (const watch of quiet) watch.reopen()
    }
    setTimeout(check, ECHO_MS).unref()
  }

  async function write(method: 'PATCH' | 'DELETE', resource: Resource, name: ObjectName, body: object) {
    const sentAt = performance.now()
    const call = callFor(method.toLowerCase(), resource, { ...name, metadataOnly: true })
    const { status } = await client.call({ ...call, method, body, expected: [404, 409] })
    if (status === 404) return 'gone'
    expectEcho(resource, name, sentAt)
    return status === 409 ? 'conflict' : 'done'
  }

  if (options.signal.aborted) close(options.signal.reason)
  options.signal.addEventListener('abort', () => close(options.signal.reason), { signal })
  note(`Using the context ${context.name}, at ${server.url.origin}`)

  return {
    resource: (group, kind, version) => discovery.resource(group, kind, version),
    resourceInAnyCase: (group, kind, version) => discovery.resourceInAnyCase(group, kind, version),
    resourcesOfKind: (kind) => discovery.resourcesOfKind(kind),
    servedResources: () => discovery.all(),
    version: () => discovery.version(),
    forgetDiscovery: () => discovery.forget(),
    get: (resource, name, keep) =>
      getObject({ client, discovery }, resource, { namespace: name.namespace, name: name.name, ...keep }),
    getMetadata: async (resource, name) =>
      (await getObject({ client, discovery }, resource, { ...name, metadataOnly: true }))?.metadata,
    list: async <T extends KubeObject>(resource: Resource, query = {}) =>
      (await listObjects<T>(client, resource, query)).items,
    async mirror(resource, query, handlers) {
      signal.throwIfAborted()
      // Only mirrors that want the same parts of an object, and select by the same fields, can share a request.
      const { metadataOnly, managedFields, fieldSelector, name } = query
      const key = [resource.group, resource.kind, metadataOnly, managedFields, !name, keysOf(fieldSelector)].join()
      const ofKind = mirrors.get(key) ?? new Mirrors({ client, discovery, resource, limits, onQuiet })
      mirrors.set(key, ofKind)
      return ofKind.add(query, handlers)
    },
    log: (pod, request) => readLog(client, pod, request),
    annotate: (resource, name, annotations, resourceVersion) =>
      write('PATCH', resource, name, { metadata: { annotations, resourceVersion } }),
    delete: (resource, name, uid) =>
      write('DELETE', resource, name, {
        apiVersion: 'v1',
        kind: 'DeleteOptions',
        propagationPolicy: 'Background',
        preconditions: { uid },
      }),
    dryRunApply: (resource, object, how) => dryRunWrite(client, 'apply', resource, object, how),
    dryRunMerge: (resource, patch, how) => dryRunWrite(client, 'merge', resource, patch, how),
    dryRunCreate: (resource, object, how) => dryRunWrite(client, 'create', resource, object, how),
    dryRunDelete: (resource, name) => dryRunDelete(client, resource, name),
    now: () => clock.now(),
    outage: () => (signal.aborted ? outageAtClose : client.outage()),
    close: () => close(),
  }
}
