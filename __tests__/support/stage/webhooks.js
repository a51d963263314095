/** Ways for the admission webhook to behave. A name that is left out matches every object. */

const isWrite = (request, name) => request.operation !== 'DELETE' && [undefined, request.name].includes(name)
const isDelete = (request, name) => request.operation === 'DELETE' && [undefined, request.name].includes(name)

function limited(matches, answer, times) {
  let left = times
  return (request) => (matches(request) && left-- > 0 ? answer : undefined)
}

export const hangs = (name, { times = Infinity } = {}) => limited((request) => isWrite(request, name), 'hang', times)

export const hangsOnDelete = (name, { times = Infinity } = {}) =>
  limited((request) => isDelete(request, name), 'hang', times)

export const denies =
  (name, why = 'replicas must be at least 2') =>
  (request) =>
    isWrite(request, name) ? { deny: why } : undefined

export const deniesDelete =
  (name, why = 'policy keep-routes: routes may not be deleted') =>
  (request) =>
    isDelete(request, name) ? { deny: why } : undefined

/** Gives `review` only the writes of a ConfigMap with this message, so that a rollback gets through. */
export const onMessage = (message, review) => (request) =>
  request.object?.data?.message === message ? review(request) : undefined

/** Keeps the pass that writes an object running until `release`. Add it with `{ patient: true }`. */
export function holds(name) {
  let release
  const released = new Promise((resolve) => {
    release = resolve
  })
  const review = (request) => {
    if (!isWrite(request, name)) return undefined
    review.reached = true
    return released
  }
  return Object.assign(review, { release, reached: false })
}
