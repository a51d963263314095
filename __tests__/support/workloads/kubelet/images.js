const REFERENCE = /^([\w.-]+(:\d+)?\/)?[a-z0-9]+([._/-]+[a-z0-9]+)*(:\w[\w.-]*)?(@sha256:[a-f0-9]{64})?$/

const manifestUrl = (image) => `https://${image.replace('/', '/v2/').replace(/:([^:/]+)$/, '/manifests/$1')}`

/** What containerd says when a registry does this. */
const REFUSALS = {
  'not-found': (image) => `${image}: not found`,
  unauthorized: () =>
    'pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed',
  throttled: (image) => `unexpected status from HEAD request to ${manifestUrl(image)}: 429 Too Many Requests`,
  down: (image) =>
    `failed to do request: Head "${manifestUrl(image)}": dial tcp 192.0.2.1:443: connect: connection refused`,
}

function pullError(image, refusal) {
  // The kubelet joins the errors of the credentials that it has tried.
  if (refusal === 'not-found-then-unauthorized') {
    return `[${pullError(image, 'not-found')}, ${pullError(image, 'failed to authorize: 401 Unauthorized')}]`
  }
  const code = refusal === 'not-found' ? 'rpc error: code = NotFound desc = ' : ''
  const cause = REFUSALS[refusal]?.(image) ?? refusal
  return `${code}failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${cause}`
}

/** The kubelet's image manager. Returns why the container has to wait, unless its image is now on the node. */
export async function ensureImage(worker, container) {
  const { image, imagePullPolicy } = container.spec
  const { event, pulls } = container
  const refuse = (eventReason, reason, message) => {
    event('Warning', eventReason, message)
    return { reason, message }
  }
  if (!REFERENCE.test(image)) {
    const cause = `couldn't parse image name "${image}": invalid reference format`
    return refuse('InspectFailed', 'InvalidImageName', `Failed to apply default image tag "${image}": ${cause}`)
  }
  if (pulls.done && imagePullPolicy !== 'Always') {
    return void event('Normal', 'Pulled', `Container image "${image}" already present on machine`)
  }
  if (imagePullPolicy === 'Never') {
    const message = `Container image "${image}" is not present with pull policy of Never`
    return refuse('ErrImageNeverPull', 'ErrImageNeverPull', message)
  }
  if (pulls.failures && Date.now() < pulls.failedAt + worker.backOff(pulls.failures)) {
    const message = `Back-off pulling image "${image}"`
    event('Normal', 'BackOff', message)
    return { reason: 'ImagePullBackOff', message: `${message}: ErrImagePull: ${pulls.error}` }
  }

  event('Normal', 'Pulling', `Pulling image "${image}"`)
  const startedAt = Date.now()
  await worker.until(() => startedAt + (container.behaviour().pullMs ?? 0))
  const { pull, times = Infinity } = container.behaviour()
  if (pull && pulls.failures < times) {
    Object.assign(pulls, { failures: pulls.failures + 1, failedAt: Date.now(), error: pullError(image, pull) })
    event('Warning', 'Failed', `Failed to pull image "${image}": ${pulls.error}`)
    return { reason: 'ErrImagePull', message: pulls.error }
  }
  pulls.done = true
  const took = `${Date.now() - startedAt}ms`
  const message = `Successfully pulled image "${image}" in ${took} (${took} including waiting). Image size: 1048576 bytes.`
  return void event('Normal', 'Pulled', message)
}
