import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createTar } from 'nanotar'
import { findProgram } from '../programs.js'
import { digestOf } from '../remote/archives.js'
import { freePorts, listen, sendJson } from '../servers.js'

const OCI = 'application/vnd.oci.image'
const ARCHITECTURE = { x64: 'amd64' }[process.arch] ?? process.arch
const REFUSALS = {
  'not-found': [404, 'MANIFEST_UNKNOWN'],
  unauthorized: [401, 'UNAUTHORIZED'],
  throttled: [429, 'TOOMANYREQUESTS'],
}
const CHALLENGE = { 'www-authenticate': 'Basic realm="test"' }

export const PAUSE_IMAGE = 'example.com/pause:1'
export const PULL_FAILURES = [...Object.keys(REFUSALS), 'down']

/** Debian's static busybox is a shell with all other programs built in. */
function rootFileSystem() {
  const attrs = { mode: '755', mtime: 0 }
  return createTar([
    { name: 'bin/sh', data: readFileSync(findProgram('busybox')), attrs },
    { name: 'entrypoint', data: readFileSync(new URL('entrypoint.sh', import.meta.url)), attrs },
  ])
}

/**
 * A registry that serves busybox under any name, with `env` and that name in its environment. It asks who pulls, and
 * `failureOf(user, image)` gives nothing or one of PULL_FAILURES.
 */
export async function startRegistry({ env, failureOf }) {
  const [closedPort] = await freePorts(1)
  const blobs = new Map()

  function store(type, content) {
    const descriptor = { mediaType: `${OCI}.${type}`, digest: digestOf(content), size: content.length }
    blobs.set(descriptor.digest, { ...descriptor, content })
    return descriptor
  }
  const storeJson = (type, value) => store(`${type}.v1+json`, Buffer.from(JSON.stringify(value)))
  const layer = store('layer.v1.tar', rootFileSystem())

  function build(image) {
    const config = storeJson('config', {
      architecture: ARCHITECTURE,
      os: 'linux',
      rootfs: { type: 'layers', diff_ids: [layer.digest] },
      config: {
        Entrypoint: image === PAUSE_IMAGE ? ['/bin/sh', '-c', 'trap exit TERM; sleep 1d & wait'] : ['/entrypoint'],
        Env: Object.entries({ ...env, IMAGE: image }).map((pair) => pair.join('=')),
      },
    })
    return storeJson('manifest', { schemaVersion: 2, mediaType: `${OCI}.manifest.v1+json`, config, layers: [layer] })
  }

  async function serve(request, response) {
    const { pathname, searchParams } = new URL(request.url, 'http://registry')
    const [, repository, reference] = /^\/v2\/(.+)\/\w+\/([^/]+)$/.exec(pathname) ?? []
    const send = ({ mediaType, digest, size, content }) =>
      response
        .writeHead(200, { 'content-type': mediaType, 'content-length': size, 'docker-content-digest': digest })
        .end(content)
    const refuse = (status, code) => sendJson(response, status, { errors: [{ code }] }, CHALLENGE)
    if (blobs.has(reference)) return send(blobs.get(reference))

    const image = `${searchParams.get('ns')}/${repository}:${reference}`
    const [user] = atob(request.headers.authorization?.replace('Basic ', '') ?? '').split(':')
    if (!user && image !== PAUSE_IMAGE) return refuse(...REFUSALS.unauthorized)
    const failure = user && (await failureOf(user, image))
    // The registry stays up for other scenarios, so this pull alone is sent where nothing listens.
    if (failure === 'down') return response.writeHead(307, { location: `http://127.0.0.1:${closedPort}` }).end()
    return failure ? refuse(...REFUSALS[failure]) : send(blobs.get(build(image).digest))
  }

  const { port, stop } = await listen(createServer(serve))
  return { url: `http://127.0.0.1:${port}`, stop }
}
