import { randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { defaulted } from './defaults.js'
import { applied, signed } from './fields.js'
import { BUILT_IN_KINDS } from './kinds.js'
import { mergePatch, resourceOf, StatusError, timestamp } from './protocol.js'
import { notFound, present } from './reads.js'
import { qualified } from './store.js'

const NAMESPACE = BUILT_IN_KINDS.find(({ kind }) => kind === 'Namespace')

const conflict = (kind, name, why) =>
  new StatusError(409, `Operation cannot be fulfilled on ${qualified(kind)} "${name}": ${why}`)

const contentOf = ({ apiVersion, metadata, status, ...content }) => content

/** A Deployment's annotations count as its spec does, because they are copied to its ReplicaSet. */
function withGeneration({ kind }, current, next) {
  const edited = (part) => !isDeepStrictEqual(part(current), part(next))
  const moves = edited(contentOf) || (kind === 'Deployment' && edited(({ metadata }) => metadata.annotations))
  const { generation } = current.metadata
  return generation && moves ? mergePatch(next, { metadata: { generation: generation + 1 } }) : next
}

function refuseImmutable({ kind, custom }, current, { metadata, spec }) {
  if (custom || kind !== 'Job' || isDeepStrictEqual(current.spec.template, spec.template)) return
  const cause = `spec.template: Invalid value: ${JSON.stringify(spec.template)}: field is immutable`
  throw new StatusError(422, `Job.batch "${metadata.name}" is invalid: ${cause}`)
}

/** Only a pod that a kubelet has to stop is given time. */
function graceOf({ kind }, { spec, status }, options) {
  if (kind !== 'Pod' || !spec.nodeName || ['Succeeded', 'Failed'].includes(status.phase)) return 0
  return options?.gracePeriodSeconds ?? spec.terminationGracePeriodSeconds ?? 30
}

/** The write verbs of the simulated API server. `admit` throws to refuse one. */
export function createWrites(store, admit) {
  const isDry = (request) => Boolean(request.query.dryRun || request.body?.dryRun)
  function review(operation, kind, request, objects) {
    const resource = resourceOf(request.resource, request.subresource)
    return admit({ ...request, resource, operation, kind: kind.kind, dryRun: isDry(request), ...objects })
  }

  function existing(kind, request) {
    const current = store.get(kind, request)
    if (!current) throw notFound(kind, request.name)
    return current
  }

  async function create(kind, request) {
    if (request.subresource === 'binding') return bind(kind, request)
    const { namespace, body } = request
    if (kind.namespaced && !store.get(NAMESPACE, { name: namespace })) throw notFound(NAMESPACE, namespace)
    const { status, ...content } = body
    const counted = kind.custom || (body.spec && (kind.group || kind.kind === 'Pod'))
    const metadata = {
      name: body.metadata.generateName + randomUUID().slice(0, 5),
      ...body.metadata,
      ...(namespace && { namespace }),
      uid: randomUUID(),
      creationTimestamp: timestamp(),
      ...(counted && { generation: 1 }),
    }
    const written = signed(undefined, defaulted(kind, { ...content, metadata }), request)
    const object = { ...written, ...(kind.defaultStatus && { status: kind.defaultStatus }) }
    await review('CREATE', kind, request, { name: metadata.name, object })
    return present(isDry(request) ? object : store.create(kind, object), request)
  }

  function bind(kind, request) {
    const pod = existing(kind, request)
    const conditions = [{ type: 'PodScheduled', status: 'True', lastTransitionTime: timestamp() }]
    store.update(kind, pod, mergePatch(pod, { spec: { nodeName: request.body.target.name }, status: { conditions } }))
    return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success' }
  }

  async function change(kind, request, edit) {
    const prepare = () => {
      const current = existing(kind, request)
      const { status, ...edited } = edit(current)
      const { resourceVersion, uid } = request.body.metadata ?? {}
      if (
        (resourceVersion && resourceVersion !== current.metadata.resourceVersion) ||
        (uid && uid !== current.metadata.uid)
      ) {
        const why = 'the object has been modified; please apply your changes to the latest version and try again'
        throw conflict(kind, request.name, why)
      }
      // The status of a built-in kind takes annotations with it, which is how a Deployment gets its revision.
      const metadata = kind.custom ? current.metadata : edited.metadata
      const next = request.subresource
        ? { ...current, metadata, status }
        : withGeneration(kind, current, { ...defaulted(kind, edited), status: current.status })
      if (next.status === undefined) delete next.status
      refuseImmutable(kind, current, next)
      return [current, signed(current, { ...next, apiVersion: current.apiVersion }, request)]
    }
    const [oldObject, object] = prepare()
    await review('UPDATE', kind, request, { object, oldObject })
    // The object may have changed while admission took its time.
    return present(isDry(request) ? object : store.update(kind, ...prepare()), request)
  }

  function patch(kind, request) {
    const { contentType, body } = request
    if (contentType.startsWith('application/merge-patch+json')) {
      return change(kind, request, (current) => mergePatch(current, body))
    }
    if (!contentType.startsWith('application/apply-patch'))
      throw new StatusError(415, `${contentType} is not supported`)
    if (!store.get(kind, request)) return create(kind, request)
    return change(kind, request, (current) => applied(current, request))
  }

  async function remove(kind, request) {
    const check = () => {
      const current = existing(kind, request)
      for (const [field, wanted] of Object.entries(request.body?.preconditions ?? {})) {
        const actual = current.metadata[field]
        if (wanted !== actual)
          throw conflict(kind, request.name, `Precondition failed: ${field} ${wanted} is ${actual}`)
      }
      return current
    }
    await review('DELETE', kind, request, { oldObject: check() })
    const result = isDry(request) ? check() : store.delete(kind, check(), graceOf(kind, check(), request.body))
    if (result.metadata.finalizers?.length || kind.kind === 'Pod') return present(result, request)
    const details = { name: request.name, group: kind.group, kind: kind.plural, uid: result.metadata.uid }
    return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details }
  }

  return { create, patch, delete: remove }
}
