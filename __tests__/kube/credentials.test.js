import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { createAuthority } from '../support/certificates.js'
import { removeFolder, temporaryFolder } from '../support/files.js'
import { eventually } from '../support/waiting.js'
import { everythingSaid, kubeconfig, lookUp, OLD_MAP, outcome, serve, startLookUp, status, TOKEN } from './support.js'

const API_VERSION = 'client.authentication.k8s.io/v1'
const MANY = Array.from({ length: 20 }, (_, index) => ({ ...OLD_MAP, name: `old-${index}` }))

function scratchFile() {
  const folder = temporaryFolder()
  onTestFinished(() => removeFolder(folder))
  return join(folder, 'file')
}

/** An exec plugin that logs its runs. `code` sees `run`, which counts from 1, and `issue(status)`. */
function plugin(code, fields) {
  const log = scratchFile()
  const script = `
    const fs = require('node:fs')
    fs.appendFileSync(process.env.LOG, JSON.stringify({ pid: process.pid, env: process.env }) + '\\n')
    const run = fs.readFileSync(process.env.LOG, 'utf8').trim().split('\\n').length
    const issue = (status) => console.log(JSON.stringify({ apiVersion: '${API_VERSION}', kind: 'ExecCredential', status }))
    ${code}`
  const exec = {
    apiVersion: API_VERSION,
    command: process.execPath,
    args: ['-e', script],
    env: [{ name: 'LOG', value: log }],
  }
  const runs = () => (existsSync(log) ? readFileSync(log, 'utf8').split('\n').slice(0, -1).map(JSON.parse) : [])
  return { user: { exec: { ...exec, ...fields } }, runs }
}

const accepting = (token) => (request) =>
  request.headers.authorization === `Bearer ${token}` ? undefined : [401, status(401)]

function isRunning(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

test('a plugin runs once for many requests, and is told of the cluster but not of the GitHub token', async () => {
  const server = await serve(accepting('token-1'))
  const { user, runs } = plugin("issue({ token: 'token-' + run })", { provideClusterInfo: true })
  const config = kubeconfig({ server: server.url }, user)
  expect(outcome(await lookUp({ config, entries: MANY, inputs: { 'github-token': TOKEN } }))).toEqual(['none'])
  expect(runs()).toHaveLength(1)
  const [{ env }] = runs()
  expect(JSON.parse(env.KUBERNETES_EXEC_INFO)).toMatchObject({
    apiVersion: API_VERSION,
    spec: { interactive: false, cluster: { server: server.url } },
  })
  expect(Object.values(env)).not.toContain(TOKEN)
})

test('many requests that meet a 401 together renew the token once', async () => {
  const server = await serve(accepting('token-2'))
  const { user, runs } = plugin("issue({ token: 'token-' + run })")
  expect(outcome(await lookUp({ config: kubeconfig({ server: server.url }, user), entries: MANY }))).toEqual(['none'])
  expect(runs()).toHaveLength(2)
})

test('a fresh token that is rejected too ends the run', async () => {
  const server = await serve(accepting('none'))
  const { user, runs } = plugin("issue({ token: 'token-' + run })")
  expect(outcome(await lookUp({ config: kubeconfig({ server: server.url }, user) }))).toEqual([
    'usage',
    'credentials-rejected',
  ])
  expect(runs()).toHaveLength(2)
})

test('an expired token is renewed before it is sent, and one failed renewal is ridden out', async () => {
  const server = await serve(() => (server.requests.length === 1 ? [503, status(503)] : undefined))
  const { user } = plugin(
    "if (run === 2) process.exit(1); issue({ token: 'token-' + run, expirationTimestamp: new Date(Date.now() - 5000) })",
  )
  expect(outcome(await lookUp({ config: kubeconfig({ server: server.url }, user) }))).toEqual(['none'])
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer token-1', 'Bearer token-3'])
})

test("a token that has expired only by the runner's clock is kept", async () => {
  const server = await serve(() => [404, status(404), { date: new Date(Date.now() - 3_600_000).toUTCString() }])
  const { user, runs } = plugin("issue({ token: 'a', expirationTimestamp: new Date(Date.now() - 2_700_000) })")
  expect(outcome(await lookUp({ config: kubeconfig({ server: server.url }, user), entries: MANY }))).toEqual(['none'])
  expect(runs()).toHaveLength(1)
})

test('a plugin can issue a client certificate', async () => {
  const authority = await createAuthority()
  const server = await serve(undefined, { ...(await authority.issue()), ca: authority.cert, requestCert: true })
  const { cert, key } = await authority.issue({ commonName: 'gate' })
  const { user } = plugin(`issue(${JSON.stringify({ clientCertificateData: cert, clientKeyData: key })})`)
  await lookUp({ config: kubeconfig({ server: server.url, 'certificate-authority-data': btoa(authority.cert) }, user) })
  expect(server.requests).toMatchObject([{ user: 'gate' }])
})

test.each([
  ['failed with exit code 3', `console.log('${TOKEN}'); console.error('${TOKEN}'); process.exitCode = 3`],
  ['did not print an ExecCredential', `console.log('${TOKEN}')`],
  ['gave neither a token nor', `issue({ clientKeyData: '${TOKEN}' })`],
  ['printed more than 1 MiB', "console.log('x'.repeat(2 ** 21))"],
  ['gave no answer within 3s', 'setInterval(() => {}, 1000)', {}, { timeout: '6s' }],
  ['was not found', '', { command: './absent' }],
])('a plugin that %s is a usage error, and its output is withheld', async (problem, code, fields, inputs) => {
  const server = await serve()
  const run = await lookUp({ config: kubeconfig({ server: server.url }, plugin(code, fields).user), inputs })
  expect(outcome(run)).toEqual(['usage', 'credential-plugin-failed'])
  expect(run.errors[0].message).toContain(problem)
  expect(everythingSaid(run)).not.toContain(TOKEN)
  expect(server.requests).toEqual([])
})

test('a plugin does not outlive a cancelled run', async () => {
  const { user, runs } = plugin('setInterval(() => {}, 1000)')
  const action = startLookUp({ config: kubeconfig({ server: (await serve()).url }, user) })
  const { pid } = await eventually('the plugin', () => runs()[0])
  action.kill('SIGTERM')
  expect(outcome(await action.result)).toEqual(['timeout', 'interrupted'])
  await eventually('the plugin to end', () => !isRunning(pid))
})

test('a token file that is rotated is read again', async () => {
  const tokenFile = scratchFile()
  writeFileSync(tokenFile, 'old')
  const server = await serve((request) => {
    writeFileSync(tokenFile, 'new')
    return accepting('new')(request)
  })
  expect(outcome(await lookUp({ config: kubeconfig({ server: server.url }, { tokenFile }) }))).toEqual(['none'])
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer old', 'Bearer new'])
})
