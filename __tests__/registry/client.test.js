import { chmodSync } from 'node:fs'
import { createServer } from 'node:http'
import { delimiter, join } from 'node:path'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { RegistryClient } from '../../src/registry/client.ts'
import { nextUrl } from '../../src/registry/http.ts'
import { parseImageName } from '../../src/registry/image-name.ts'
import { loginFor } from '../../src/registry/logins.ts'
import { lookUpImage, platformsOf } from '../../src/registry/manifest.ts'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { basicAuth, startImageRegistry } from '../support/image-registry.js'
import { listen, sendJson } from '../support/servers.js'

const LOGIN = 'ci:hunter2'
const { signal } = new AbortController()

let home

beforeEach(() => {
  home = temporaryFolder()
  vi.stubEnv('DOCKER_CONFIG', home)
  vi.stubEnv('HELM_REGISTRY_CONFIG', join(home, 'helm.json'))
  vi.stubEnv('PATH', home + delimiter + process.env.PATH)
})

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllEnvs()
  removeFolder(home)
})

async function started(options) {
  const registry = await startImageRegistry(options)
  onTestFinished(registry.stop)
  registry.publish('team/web:1')
  return registry
}

const clientFor = (include = ['127.0.0.1:*']) =>
  new RegistryClient({ signal, settings: { registries: { include, exclude: [] } } })
const lookUp = ({ host }, name = 'team/web:1', client = clientFor()) =>
  lookUpImage(client, parseImageName(`${host}/${name}`))
const configure = (config) => writeFiles(home, { 'config.json': JSON.stringify(config) })
const logIn = ({ host }) => configure({ auths: { [host]: { auth: btoa(LOGIN) } } })
const sentTo = ({ requests }) => requests.map(({ authorization }) => authorization).filter(Boolean)
const unknown = (reason) => ({ state: 'unknown', reason: expect.stringContaining(reason) })

function installHelper(host, answer) {
  const script = `#!/bin/sh\n[ "$1 $(cat)" = 'get ${host}' ] && echo '${JSON.stringify(answer)}'\n`
  writeFiles(home, { 'docker-credential-test': script })
  chmodSync(join(home, 'docker-credential-test'), 0o755)
}

test('tags and digests are found, or missing', async () => {
  const registry = await started({ auth: 'token' })
  const digest = registry.publish('team/web:2', ['linux/arm64'])
  const names = ['team/web:1', `team/web:gone@${digest}`, 'team/web:3', `team/web:1@sha256:${'0'.repeat(64)}`]
  const lookups = await Promise.all(names.map((name) => lookUp(registry, name)))
  expect(lookups.map(({ state }) => state)).toEqual(['found', 'found', 'missing', 'missing'])
  expect(registry.requests.find(({ path }) => path === '/token').query.get('scope')).toBe('repository:team/web:pull')
})

test.each([
  ['linux/arm64', ['linux/arm64']],
  [
    ['linux/amd64', 'windows/amd64', 'unknown/unknown'],
    ['linux/amd64', 'windows/amd64'],
  ],
  [['linux/amd64', ''], undefined],
  ['', undefined],
])('an image built for %j has the platforms %j', async (built, platforms) => {
  const registry = await started()
  registry.publish('web:1', built)
  const { manifest } = await lookUp(registry, 'web:1')
  const found = await platformsOf(clientFor(), parseImageName(`${registry.host}/web:1`), manifest)
  expect(found?.map(({ os, architecture }) => `${os}/${architecture}`)).toEqual(platforms)
})

test.each([
  [401, { errors: [{ code: 'UNAUTHORIZED' }] }, 'docker login'],
  [403, { errors: [{ code: 'NAME_UNKNOWN' }] }, 'docker login'],
  [429, {}, 'limits the rate'],
  [503, {}, 'is failing'],
  [404, 'default backend', 'did not answer as a registry does'],
  [200, { welcome: true }, 'did not answer as a registry does'],
  [200, 'x'.repeat(5 * 2 ** 20), 'more than 4 MiB'],
])('HTTP %i says nothing of the image (%#)', async (status, body, reason) => {
  const registry = await started({ intercept: (_request, response) => sendJson(response, status, body) ?? true })
  expect(await lookUp(registry)).toEqual(unknown(reason))
})

test('a registry that is down says nothing of the image', async () => {
  const registry = await started({ intercept: (_request, response) => response.destroy() })
  expect(await lookUp(registry)).toEqual(unknown('could not be reached'))
})

test('a silent registry is waited for once', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  const registry = await started({ intercept: () => vi.advanceTimersByTime(10_000) })
  const client = clientFor()
  for (const name of ['web:1', 'api:1']) expect(await lookUp(registry, name, client)).toEqual(unknown('in time'))
  expect(registry.requests).toHaveLength(1)
})

const LOGINS = {
  'a stored login': logIn,
  'a login under a URL': ({ host }) =>
    configure({ auths: { [`https://${host}/v2/`]: { username: 'ci', password: 'hunter2' } } }),
  'a config with a byte order mark': ({ host }) =>
    writeFiles(home, {
      'config.json': `\uFEFF${JSON.stringify({ auths: { [host]: { auth: `${btoa(LOGIN)}\n` } } })}\r\n`,
    }),
  "Helm's login": ({ host }) =>
    writeFiles(home, { 'config.json': '{', 'helm.json': JSON.stringify({ auths: { [host]: { auth: btoa(LOGIN) } } }) }),
  "the host's credential helper": ({ host }) => {
    installHelper(host, { Username: 'ci', Secret: 'hunter2' })
    configure({ credsStore: 'other', credHelpers: { [host]: 'test' } })
  },
  'the credential store': ({ host }) => {
    installHelper(host, { Username: 'ci', Secret: 'hunter2' })
    configure({ credsStore: 'test', auths: { [host]: {} } })
  },
}

test.each(Object.keys(LOGINS).flatMap((how) => ['basic', 'token'].map((auth) => [how, auth])))(
  '%s opens a registry with %s auth',
  async (how, auth) => {
    const registry = await started({ auth, login: LOGIN })
    expect(await lookUp(registry)).toEqual(unknown('HTTP 401'))
    LOGINS[how](registry)
    expect((await lookUp(registry)).state).toBe('found')
  },
)

test('an identity token is exchanged for an access token', async () => {
  const registry = await started({ auth: 'token', identityToken: 'refresh' })
  installHelper(registry.host, { Username: '<token>', Secret: 'refresh' })
  configure({ credsStore: 'test' })
  expect((await lookUp(registry)).state).toBe('found')
})

test('a credential helper that is not installed gives no login', async () => {
  const registry = await started({ auth: 'token' })
  configure({ credsStore: 'absent' })
  expect((await lookUp(registry)).state).toBe('found')
})

test("Docker Hub's login is found under its old address", async () => {
  configure({ auths: { 'https://index.docker.io/v1/': { auth: btoa(LOGIN) } } })
  expect(await loginFor('docker.io', signal)).toEqual({ basic: btoa(LOGIN) })
})

test.each([
  ['linux', '.config/helm'],
  ['darwin', 'Library/Preferences/helm'],
])("on %s, Helm's login is found in ~/%s", async (platform, folder) => {
  const original = Object.getOwnPropertyDescriptor(process, 'platform')
  Object.defineProperty(process, 'platform', { value: platform })
  onTestFinished(() => Object.defineProperty(process, 'platform', original))
  for (const name of ['HELM_REGISTRY_CONFIG', 'HELM_CONFIG_HOME', 'XDG_CONFIG_HOME']) vi.stubEnv(name, '')
  vi.stubEnv('HOME', home)
  const auths = { 'registry.invalid': { auth: btoa(LOGIN) } }
  writeFiles(home, { [`${folder}/registry/config.json`]: JSON.stringify({ auths }) })
  expect(await loginFor('registry.invalid', signal)).toEqual({ basic: btoa(LOGIN) })
})

test("one host's login is not sent to another", async () => {
  const [own, other] = await Promise.all([started(), started({ auth: 'basic', login: LOGIN })])
  logIn(own)
  expect(await lookUp(other)).toEqual(unknown('HTTP 401'))
  expect(sentTo(other)).toEqual([])
})

test('a token service on another host is asked without a login', async () => {
  const tokens = await started()
  const registry = await started({ auth: 'token', realm: `http://${tokens.host}/token` })
  configure({ auths: { [registry.host]: { auth: btoa(LOGIN) }, [tokens.host]: { auth: btoa(LOGIN) } } })
  expect((await lookUp(registry)).state).toBe('found')
  expect(sentTo(tokens)).toEqual([])
})

test('a redirect to another host carries no login, and only `registries` are asked', async () => {
  const storage = await started()
  const intercept = ({ path, authorization }, response) =>
    authorization && response.writeHead(307, { location: `http://${storage.host}${path}` }).end()
  const registry = await started({ auth: 'basic', login: LOGIN, intercept })
  logIn(registry)
  expect(await lookUp(registry, 'team/web:1', clientFor([registry.host]))).toEqual(
    unknown(`does not include ${storage.host}`),
  )
  expect(storage.requests).toEqual([])
  expect((await lookUp(registry)).state).toBe('found')
  expect([sentTo(registry).at(-1), sentTo(storage)]).toEqual([basicAuth(LOGIN), []])
})

test.each([
  ['https://a.example', 'https://b.example/x', true],
  ['https://a.example', '/x', true],
  ['https://a.example', 'http://a.example/x', false],
  ['https://a.example', 'https://127.0.0.1:8443/x', false],
  ['https://a.example', 'file:///x', false],
  ['http://a.example', 'http://b.example/x', true],
  ['http://127.0.0.1:1', 'http://127.0.0.1:2/x', true],
  ['http://127.0.0.1:1', 'http://a.example/x', false],
])('from %s, %s may be followed: %s', (from, location, isFollowed) => {
  expect(nextUrl(new URL(from), location) !== undefined).toBe(isFollowed)
})

test('a host beyond loopback is asked only over TLS, through the proxy', async () => {
  const asked = []
  const server = createServer((request, response) => asked.push(request.url) && response.end())
  server.on('connect', (request, socket) => asked.push(request.url) && socket.end('HTTP/1.1 404 Not Found\r\n\r\n'))
  const proxy = await listen(server)
  onTestFinished(proxy.stop)
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY']) vi.stubEnv(name, `http://127.0.0.1:${proxy.port}`)
  for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, '')
  expect(await lookUp({ host: 'registry.invalid' }, 'web', clientFor([]))).toEqual(unknown('the proxy refused'))
  expect(asked).toEqual(['registry.invalid:443'])
})
