/** Writes that go through authorisation, validation and admission, and are then thrown away. */
import type { V1DeleteOptions, V1Status } from '@kubernetes/client-node'
import { refusalOf } from './answer.ts'
import type { Call, Client } from './client.ts'
import { type ApplyOptions, type DryRun, isSecret, type KubeObject, type ObjectName, type Resource } from './cluster.ts'
import { callFor, tidy } from './objects.ts'

const REQUESTS = {
  apply: { method: 'PATCH', contentType: 'application/apply-patch+yaml' },
  merge: { method: 'PATCH', contentType: 'application/merge-patch+json' },
  create: { method: 'POST' },
} as const

/** `apply` is server-side. `create` says AlreadyExists only once validation and admission have passed. */
export async function dryRunWrite<T extends KubeObject>(
  client: Client,
  write: keyof typeof REQUESTS,
  resource: Resource,
  object: T,
  { fieldManager, force }: ApplyOptions,
): Promise<DryRun<T>> {
  const { namespace, name } = object.metadata
  const verb = write === 'create' ? 'create' : 'patch'
  const metadataOnly = isSecret(resource)
  const parameters = { dryRun: 'All', fieldManager, force: write === 'apply' && force ? 'true' : undefined }
  const { result, body } = await attempt(client, {
    ...callFor(verb, resource, { namespace, name: verb === 'patch' ? name : undefined, metadataOnly }, parameters),
    ...REQUESTS[write],
    body: object,
  })
  if (result.status >= 300 || !body?.metadata) return result
  return { ...result, object: tidy(body as unknown as T, resource, { metadataOnly, managedFields: 'fields' }) }
}

export async function dryRunDelete(client: Client, resource: Resource, name: ObjectName): Promise<DryRun> {
  const call = callFor('delete', resource, { ...name, metadataOnly: true }, { dryRun: 'All' })
  // The API server ignores the query of a delete that has a body, so the body must say it too.
  const body: V1DeleteOptions = {
    apiVersion: 'v1',
    kind: 'DeleteOptions',
    propagationPolicy: 'Background',
    dryRun: ['All'],
  }
  return (await attempt(client, { ...call, method: 'DELETE', body })).result
}

async function attempt(client: Client, call: Call) {
  const answer = await client.call({ ...call, dryRun: true })
  const { status, message, body, warnings = [] } = answer
  const failure: V1Status | undefined = status >= 300 ? body : undefined
  const { missingPermission, request } = refusalOf(answer, call.about)
  const result = {
    status,
    reason: failure?.reason ?? '',
    message,
    warnings: warnings.flatMap(warningsIn),
    missingPermission,
    request,
  }
  return { result, body }
}

/** A warning is a code, an agent and a quoted text. A proxy may join several in one header. */
const warningsIn = (header: string): string[] =>
  [...header.matchAll(/\b\d{3} \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = '']) => text.replace(/\\(.)/g, '$1'))
