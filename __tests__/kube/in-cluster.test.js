import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { stringify } from 'yaml'
import { createAuthority } from '../support/certificates.js'
import { PROJECT, removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { canMakePods, inPod, podVariables } from '../support/pod.js'
import { startProcess } from '../support/process.js'
import { kubeconfig, lookUp, OLD_MAP, outcome, serve, status, TOKEN } from './support.js'

test('outside a pod it is an error, and no kubeconfig is tried in its place', async () => {
  const server = await serve()
  const files = { other: kubeconfig({ server: server.url }) }
  const run = await lookUp({ files, inputs: { kubeconfig: 'in-cluster' }, env: { KUBECONFIG: 'other' } })
  expect(outcome(run)).toEqual(['usage', 'kubeconfig-missing'])
  expect(run.report.findings[0].message).toContain('does not run in a pod')
  expect(server.requests).toEqual([])
})

describe.skipIf(!canMakePods)('in a pod (skipped without mount namespaces)', () => {
  const RESOURCES = { resources: [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true, verbs: ['get'] }] }

  async function start(answer = () => {}) {
    const authority = await createAuthority()
    const folder = temporaryFolder()
    onTestFinished(() => removeFolder(folder))
    const server = await serve(
      (request) => answer(request) ?? (request.url.split('?')[0] === '/api/v1' ? [200, RESOURCES] : undefined),
      await authority.issue(),
    )
    const write = (files) => writeFiles(folder, files)
    write({ token: TOKEN, 'ca.crt': authority.cert, 'retired.yaml': stringify([OLD_MAP]) })
    async function run(...flags) {
      const args = [join(PROJECT, 'dist/cli.js'), '--json', '--checks=retired', '--retired=retired.yaml', ...flags]
      const env = { PATH: process.env.PATH, HOME: folder, ...podVariables(server.url) }
      const result = await startProcess(...inPod(folder, process.execPath, args), { env, cwd: folder }).result
      return { ...result, report: JSON.parse(result.stdout) }
    }
    return { server, folder, write, run }
  }

  test('it sends the token that the kubelet last wrote', async () => {
    const pod = await start(({ headers }) => {
      pod.write({ token: 'rotated-token' })
      return headers.authorization.includes(TOKEN) ? [401, status(401)] : undefined
    })
    expect(outcome(await pod.run('--kubeconfig=in-cluster'))).toEqual(['none'])
    const sent = pod.server.requests.map(({ headers }) => headers.authorization)
    expect([sent[0], sent.at(-1)]).toEqual([`Bearer ${TOKEN}`, 'Bearer rotated-token'])
  })

  test('a token that the server echoes is masked', async () => {
    const { run } = await start(() => [403, status(403, `not ${TOKEN}`)])
    const { stdout, stderr, report } = await run('--kubeconfig=in-cluster')
    expect(report.verdict).toBe('fail')
    expect(stdout + stderr).not.toContain(TOKEN)
  })

  test.each([
    ['it is never a fallback', [], 'kubeconfig-missing', 'kubeconfig: in-cluster'],
    ["another cluster's context is refused", ['--kubeconfig=in-cluster', '--context=prod'], 'context-missing', 'prod'],
  ])('%s', async (_, flags, code, text) => {
    const { run, server } = await start()
    const result = await run(...flags)
    expect([outcome(result), server.requests]).toEqual([['usage', code], []])
    expect(result.stdout).toContain(text)
  })

  test.each(['token', 'ca.crt'])('a missing %s is named', async (file) => {
    const { run, folder } = await start()
    removeFolder(join(folder, file))
    const result = await run('--kubeconfig=in-cluster')
    expect(outcome(result)).toEqual(['usage', 'kubeconfig-missing'])
    expect(result.report.findings[0].message).toContain(`serviceaccount/${file} cannot be read`)
  })

  test('a server of another authority gets no token', async () => {
    const { run, write, server } = await start()
    write({ 'ca.crt': (await createAuthority('other')).cert })
    expect([outcome(await run('--kubeconfig=in-cluster')), server.requests]).toEqual([['usage', 'tls-failed'], []])
  })
})
