import { StatusError } from './protocol.js'

const FIELDS = {
  Event: /^(involvedObject\.(kind|namespace|name|uid|apiVersion|fieldPath)|reason|type|source|reportingComponent)$/,
  Pod: /^(spec\.(nodeName|restartPolicy|serviceAccountName)|status\.phase)$/,
}
const TERM = /^\s*(!?)([^\s!=]+)\s*(?:(!=|==|=)\s*(\S*)|\s(in|notin)\s*\((.*)\))?\s*$/

/** A selector's terms, each as its key and a test of that key's value. */
function termsOf(selector = '') {
  return (selector.match(/(?:\([^)]*\)|[^,])+/g) ?? []).map((term) => {
    const [, absent, key, equality, value, membership, list] = TERM.exec(term) ?? []
    if (!key) throw new StatusError(400, `unable to parse requirement: ${term}`)
    if (equality) return [key, (actual) => (actual === value) !== (equality === '!=')]
    if (membership)
      return [
        key,
        (actual) =>
          list
            .trim()
            .split(/\s*,\s*/)
            .includes(actual) ===
          (membership === 'in'),
      ]
    return [key, (actual) => (actual === undefined) === Boolean(absent)]
  })
}

const fieldOf = (object, field) =>
  (field === 'source' ? 'source.component' : field).split('.').reduce((value, key) => value?.[key], object) ?? ''

/** Says whether an object is in a request's namespace, and matches its label and field selectors. */
export function filterOf({ kind }, { namespace, query }) {
  const fields = termsOf(query.fieldSelector)
  const labels = termsOf(query.labelSelector)
  for (const [field] of fields) {
    const supported = /^metadata\.name(space)?$/.test(field) || FIELDS[kind]?.test(field)
    if (!supported) throw new StatusError(400, `field label not supported: ${field}`)
  }
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    fields.every(([field, holds]) => holds(fieldOf(object, field))) &&
    labels.every(([key, holds]) => holds(object.metadata.labels?.[key]))
}
