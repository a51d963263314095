import { isDeepStrictEqual } from 'node:util'
import { isMap, mergePatch, patchBetween, timestamp } from './protocol.js'

/** The `fieldsV1` form of a value. Unlike a real server's, it takes a list as one field. */
const fieldsOf = (value) =>
  isMap(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [`f:${key}`, fieldsOf(each)])) : {}

function ownable({ apiVersion, kind, metadata: { labels, annotations, finalizers, ownerReferences } = {}, ...rest }) {
  const metadata = JSON.parse(JSON.stringify({ labels, annotations, finalizers, ownerReferences }))
  return Object.keys(metadata).length ? { metadata, ...rest } : rest
}

const isEmpty = (map) => !Object.keys(map).length

function without(value, fields) {
  const kept = Object.entries(value).flatMap(([key, each]) => {
    const owned = fields[`f:${key}`]
    if (!owned) return [[key, each]]
    const rest = isMap(each) && !isEmpty(owned) ? without(each, owned) : {}
    return isEmpty(rest) ? [] : [[key, rest]]
  })
  return Object.fromEntries(kept)
}

const writerOf = ({ query, userAgent, contentType, subresource }) => ({
  manager: query.fieldManager ?? userAgent.split('/')[0],
  operation: contentType.startsWith('application/apply-patch') ? 'Apply' : 'Update',
  ...(subresource && { subresource }),
})

const entryOf = (object, { manager, operation, subresource }) =>
  object?.metadata.managedFields?.find(
    (each) => each.manager === manager && each.operation === operation && each.subresource === subresource,
  )

/** Server-side apply: what this manager applied before gives way to the body, and what others wrote stays. */
export const applied = (current, request) =>
  mergePatch(without(current, entryOf(current, writerOf(request))?.fieldsV1 ?? {}), request.body)

/** `next` with its writer in `managedFields`. The entry's time moves only if the write changed the object. */
export function signed(current, next, request) {
  const writer = writerOf(request)
  const earlier = entryOf(current, writer)
  const changed = !isDeepStrictEqual(current, next)
  if (!changed && writer.operation === 'Update') return next
  const fieldsV1 =
    writer.operation === 'Apply'
      ? fieldsOf(ownable(request.body))
      : mergePatch(earlier?.fieldsV1, fieldsOf(ownable(patchBetween(current ?? {}, next))))
  const time = changed ? timestamp() : earlier?.time
  const entry = { ...writer, apiVersion: next.apiVersion, ...(time && { time }), fieldsType: 'FieldsV1', fieldsV1 }
  const entries = current?.metadata.managedFields ?? []
  const managedFields = earlier ? entries.map((each) => (each === earlier ? entry : each)) : [...entries, entry]
  return { ...next, metadata: { ...next.metadata, managedFields } }
}
