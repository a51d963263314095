/** Gets and lists objects, and builds the request for any verb. */
import { refusalOf } from './answer.ts'
import type { Call, Client } from './client.ts'
import {
  isForbidden,
  isSecret,
  type KubeObject,
  LAST_APPLIED,
  type LogRequest,
  type ObjectName,
  type Query,
  type Resource,
} from './cluster.ts'
import type { Discovery } from './discovery.ts'

const PAGE_SIZE = 500
const LOG_TIME_LIMIT_MS = 3000
const MOST_LOG_BYTES = 1_000_000

/** A collection, or one object of it. */
interface Address extends Query {
  name?: string
}

export interface Listing<T> {
  items: T[]
  resourceVersion?: string
  /** There were more than the caller would take, so these are not all. */
  isCutShort?: boolean
}

const segment = (text: string) => encodeURIComponent(text).replaceAll('%3A', ':')

/** The path, media type and RBAC attributes of a request for one object or for a collection. */
export function callFor(
  verb: string,
  resource: Resource,
  address: Address,
  parameters: Record<string, string | undefined> = {},
): Call {
  const { group, version, plural, namespaced } = resource
  const namespace = (namespaced && address.namespace) || undefined
  const steps = [
    group ? `/apis/${group}/${version}` : `/api/${version}`,
    namespace && `namespaces/${segment(namespace)}`,
    plural,
    address.name && segment(address.name),
  ]
  const { fieldSelector, labelSelector } = address
  const given = Object.entries({ fieldSelector, labelSelector, ...parameters }).filter(([, value]) => value)
  const search = given.length > 0 ? `?${new URLSearchParams(given as [string, string][])}` : ''
  return {
    path: steps.filter(Boolean).join('/') + search,
    accept: address.metadataOnly ? metadataType(resource, verb) : undefined,
    about: { verb, resource: group ? `${plural}.${group}` : plural, namespace },
  }
}

function metadataType(resource: Resource, verb: string): string {
  const type = `application/json;as=PartialObjectMetadata${verb === 'list' ? 'List' : ''};g=meta.k8s.io;v=v1`
  // An extension server may be unable to cut an object down. For a Secret, no answer is better than a whole one.
  return isSecret(resource) ? type : `${type},application/json`
}

/** Sets the kind, which list items lack, and drops the bulk that nothing reads. */
export function tidy<T extends KubeObject>(object: T, { kind }: Resource, { metadataOnly, managedFields }: Query): T {
  const { metadata } = object
  if (metadata.annotations?.[LAST_APPLIED]) delete metadata.annotations[LAST_APPLIED]
  if (metadataOnly) return { kind, metadata } as KubeObject as T
  if (!managedFields) metadata.managedFields = undefined
  if (managedFields === 'managers') for (const entry of metadata.managedFields ?? []) entry.fieldsV1 = undefined
  return Object.assign(object, { kind })
}

export async function getObject<T extends KubeObject>(
  { client, discovery }: { client: Client; discovery: Discovery },
  resource: Resource,
  address: Address,
): Promise<T | undefined> {
  const call = callFor('get', resource, address)
  const { status, body } = await client.call({ ...call, expected: [404] })
  if (status === 404) {
    // Any web server can say 404, but only an API server's says that the object is absent.
    if (body?.kind !== 'Status') await discovery.confirmServer()
    return undefined
  }
  if (!body?.metadata) throw refusalOf({ status, message: 'the answer is not a Kubernetes object' }, call.about)
  return tidy(body as unknown as T, resource, address)
}

/** A consistent list, of however many pages. */
export async function listObjects<T extends KubeObject>(
  client: Client,
  resource: Resource,
  query: Query,
  most = Infinity,
): Promise<Listing<T>> {
  let items: T[] = []
  let limit: string | undefined = String(Math.min(PAGE_SIZE, most))
  let next: string | undefined
  for (;;) {
    const call = callFor('list', resource, query, { limit, continue: next })
    const { status, body } = await client.call({ ...call, expected: next ? [410] : [] })
    if (status === 410) {
      // The snapshot has expired. Without pages, the next one cannot.
      items = []
      limit = next = undefined
      continue
    }
    if (!body || !('items' in body))
      throw refusalOf({ status, message: 'the answer is not a Kubernetes list' }, call.about)
    const page = body as { items: T[] | null; metadata?: { continue?: string; resourceVersion?: string } }
    for (const item of page.items ?? []) items.push(tidy(item, resource, query))
    next = page.metadata?.continue
    if (!next) return { items, resourceVersion: page.metadata?.resourceVersion }
    if (items.length >= most) return { items, isCutShort: true }
  }
}

/** The kubelet may be down, or have dropped the log, and neither is worth a retry. Only a refusal by RBAC is an error. */
export async function readLog(client: Client, pod: ObjectName, request: LogRequest): Promise<string | undefined> {
  const { namespace = '', name } = pod
  const { container, previous, tailLines } = request
  const parameters = { container, previous: `${previous}`, tailLines: `${tailLines}`, limitBytes: `${MOST_LOG_BYTES}` }
  const call = {
    path: `/api/v1/namespaces/${segment(namespace)}/pods/${segment(name)}/log?${new URLSearchParams(parameters)}`,
    accept: '*/*',
    about: { verb: 'get', resource: 'pods/log', namespace },
    isText: true,
    patienceMs: 0,
    signal: AbortSignal.timeout(LOG_TIME_LIMIT_MS),
  }
  try {
    return (await client.call(call)).text
  } catch (error) {
    if (isForbidden(error)) throw error
    return undefined
  }
}
