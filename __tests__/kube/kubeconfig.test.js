import { beforeAll, describe, expect, test } from 'vitest'
import { createAuthority } from '../support/certificates.js'
import { everythingSaid, kubeconfig, lookUp, outcome, serve, status, TOKEN } from './support.js'

let authority
let tls
let trust
beforeAll(async () => {
  authority = await createAuthority()
  tls = await authority.issue()
  trust = { 'certificate-authority-data': btoa(authority.cert) }
})

describe('finding the cluster', () => {
  test('with no kubeconfig there is no fall-back, not even to the cluster that the runner is in', async () => {
    const server = await serve()
    const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(server.port) }
    expect(outcome(await lookUp({ env }))).toEqual(['usage', 'kubeconfig-missing'])
    expect(server.requests).toEqual([])
  })

  test.each([
    ['the default', {}],
    ['a path with a tilde', { inputs: { kubeconfig: '~/.kube/config' } }],
  ])('the home folder is read for %s', async (_, options) => {
    const server = await serve()
    const run = await lookUp({ homeFiles: { '.kube/config': kubeconfig({ server: server.url }) }, ...options })
    expect(outcome(run)).toEqual(['none'])
    expect(server.requests.map(({ url }) => url)).toEqual(['/api/v1/namespaces/default/configmaps/old'])
  })

  test.each([
    ['KUBECONFIG', { env: { KUBECONFIG: 'absent' } }, 'kubeconfig-missing'],
    ['kubeconfig', { inputs: { kubeconfig: 'absent' } }, 'kubeconfig-missing'],
    ['context', { inputs: { context: 'absent' } }, 'context-missing'],
  ])('a %s that names nothing does not fall back to the default', async (_, options, code) => {
    const server = await serve()
    const run = await lookUp({ homeFiles: { '.kube/config': kubeconfig({ server: server.url }) }, ...options })
    expect(outcome(run)).toEqual(['usage', code])
    expect(run.errors[0].message).toContain('absent')
    expect(server.requests).toEqual([])
  })

  test('of several files the first to define a thing wins, and missing or empty ones are skipped', async () => {
    const [first, second] = await Promise.all([serve(), serve()])
    const files = {
      empty: '',
      a: 'current-context: test',
      b: kubeconfig({ server: first.url }, { token: 'first' }),
      c: kubeconfig({ server: second.url }, { token: 'second' }),
      d: kubeconfig({ server: second.url }, { token: 'other' }, 'other'),
    }
    const env = { KUBECONFIG: 'absent::empty:a:d:b:c' }
    expect(outcome(await lookUp({ files, env }))).toEqual(['none'])
    expect(outcome(await lookUp({ files, env, inputs: { context: 'other' } }))).toEqual(['none'])
    const tokens = [first, second].map(({ requests }) => requests.map(({ headers }) => headers.authorization))
    expect(tokens).toEqual([['Bearer first'], ['Bearer other']])
  })

  test('UTF-16 with no byte order mark is refused', async () => {
    const config = Buffer.from(kubeconfig({ server: 'https://127.0.0.1:0' }), 'utf16le')
    expect(outcome(await lookUp({ config }))).toEqual(['usage', 'kubeconfig-invalid'])
  })

  test.each([
    ['CRLF and a byte order mark', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['UTF-16, as PowerShell redirects', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16 with the high byte first', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['names that look like numbers', (text) => text.replaceAll('test', '007')],
    ['names that every object has', (text) => text.replaceAll('test', '__proto__')],
    ['an empty proxy-url', (text) => text.replace('server:', 'proxy-url: ""\n      server:')],
    ['a last ---', (text) => `${text}---\n`],
    ['an unfinished entry that is not used', (text) => text.replace('clusters:\n', 'clusters:\n  - name: other\n')],
    ['no scheme', (text) => text.replace('http://', '')],
  ])('it is read with %s', async (_, respell) => {
    const server = await serve()
    expect(outcome(await lookUp({ config: respell(kubeconfig({ server: server.url })) }))).toEqual(['none'])
    expect(server.requests).toHaveLength(1)
  })

  test("a gateway's path is kept", async () => {
    const server = await serve()
    await lookUp({ config: kubeconfig({ server: `${server.url}/k8s/clusters/c-1/` }) })
    expect(server.requests[0].url).toBe('/k8s/clusters/c-1/api/v1/namespaces/default/configmaps/old')
  })
})

describe('credentials', () => {
  test.each([
    ['a token', { token: `${TOKEN}\n` }, { authorization: `Bearer ${TOKEN}` }],
    ['a password', { username: 'me', password: 'pw' }, { authorization: `Basic ${btoa('me:pw')}` }],
    [
      'an OIDC token',
      { 'auth-provider': { name: 'oidc', config: { 'id-token': TOKEN } } },
      { authorization: `Bearer ${TOKEN}` },
    ],
    [
      'a token, and no plugin is run',
      { token: TOKEN, exec: { apiVersion: 'v', command: './absent' } },
      { authorization: `Bearer ${TOKEN}` },
    ],
    [
      'impersonation',
      { as: 'gate', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x/y': ['z'] } },
      {
        'impersonate-user': 'gate',
        'impersonate-uid': '7',
        'impersonate-group': 'a, b',
        'impersonate-extra-x%2fy': 'z',
      },
    ],
  ])('it sends %s', async (_, user, headers) => {
    const server = await serve(undefined, tls)
    expect(outcome(await lookUp({ config: kubeconfig({ server: server.url, ...trust }, user) }))).toEqual(['none'])
    expect(server.requests[0].headers).toMatchObject(headers)
  })

  test('files are found beside the kubeconfig that names them', async () => {
    const server = await serve(undefined, { ...tls, ca: authority.cert, requestCert: true })
    const { cert, key } = await authority.issue({ commonName: 'gate' })
    const user = { 'client-certificate': 'cert', 'client-key': 'key', tokenFile: 'token' }
    const config = kubeconfig({ server: server.url, 'certificate-authority': '../ca' }, user)
    const files = { 'k/config': config, ca: authority.cert, 'k/cert': cert, 'k/key': key, 'k/token': `${TOKEN}\n` }
    expect(outcome(await lookUp({ files, env: { KUBECONFIG: 'k/config' } }))).toEqual(['none'])
    expect(server.requests).toMatchObject([{ user: 'gate', headers: { authorization: `Bearer ${TOKEN}` } }])
  })

  test('a rejected token fails at once, and is masked if the server echoes it', async () => {
    const server = await serve(({ headers }) => [401, status(401, `bad ${headers.authorization}`)])
    const run = await lookUp({ config: kubeconfig({ server: server.url }, { token: TOKEN }) })
    expect(outcome(run)).toEqual(['usage', 'credentials-rejected'])
    expect(server.requests).toHaveLength(1)
    expect(run.report.findings[0].evidence).toEqual(['bad Bearer ***'])
  })

  const unused = { server: 'https://127.0.0.1:0' }
  test.each([
    ['broken YAML', { config: `users:\n- user:\n    token: ${TOKEN}\n   oops: [` }, 'line 4'],
    ['a key as client-key', { config: kubeconfig(unused, { 'client-key': TOKEN }) }, 'client-key cannot be read'],
    ['a list as a path', { config: kubeconfig(unused, { 'client-key': [TOKEN] }) }, 'where a path belongs'],
    ['an unknown alias', { config: `token: *${TOKEN}` }, 'line 1'],
    ['a file that is only a token', { config: TOKEN }, 'not a YAML mapping'],
    ['contents in KUBECONFIG', { env: { KUBECONFIG: kubeconfig(unused, { token: TOKEN }) } }, 'must be a path'],
    ['a token as tokenFile', { config: kubeconfig(unused, { tokenFile: TOKEN }) }, 'tokenFile cannot be read'],
    ['a token of two lines', { config: kubeconfig(unused, { token: `${TOKEN}\nx` }) }, 'line break'],
    ['a bad server', { config: kubeconfig({ server: `https://me:${TOKEN}@[` }) }, 'no http or https URL'],
    ['a bad proxy', { config: kubeconfig({ ...unused, 'proxy-url': `ftp://me:${TOKEN}@127.0.0.1:0` }) }, 'proxy-url'],
    ['data that is not PEM', { config: kubeconfig(unused, { 'client-certificate-data': TOKEN }) }, 'not PEM'],
    ['a name defined twice', { config: `users: [{name: a, user: {token: ${TOKEN}}}, {name: a}]` }, '"a" twice'],
    [
      'a missing cluster',
      { config: 'current-context: a\ncontexts: [{name: a, context: {cluster: b}}]' },
      'cluster "b"',
    ],
  ])('%s is a usage error that quotes no credential', async (_, options, cause) => {
    const run = await lookUp(options)
    expect(run.outputs['failure-class']).toBe('usage')
    expect(run.errors).toMatchObject([{ message: expect.stringContaining(cause) }])
    expect(everythingSaid(run)).not.toContain(TOKEN)
  })

  test('a key that belongs to another certificate is named as the cause', async () => {
    const user = { 'client-certificate-data': btoa(tls.cert), 'client-key-data': btoa((await authority.issue()).key) }
    const run = await lookUp({ config: kubeconfig(unused, user) })
    expect(outcome(run)).toEqual(['usage', 'kubeconfig-invalid'])
    expect(run.errors[0].message).toContain('KEY_VALUES_MISMATCH')
  })
})

describe("the server's certificate", () => {
  test('an unknown authority fails at once, even if Node is told to trust anything', async () => {
    const server = await serve(undefined, await (await createAuthority('other')).issue())
    const config = kubeconfig({ server: server.url, ...trust }, { token: TOKEN })
    expect(outcome(await lookUp({ config, env: { NODE_TLS_REJECT_UNAUTHORIZED: '0' } }))).toEqual([
      'usage',
      'tls-failed',
    ])
    expect(server.requests).toEqual([])
  })

  test.each([
    [{ 'insecure-skip-tls-verify': true, 'certificate-authority-data': undefined }, 'none'],
    [{ 'insecure-skip-tls-verify': true }, 'usage'],
    [{ 'tls-server-name': 'kubernetes.invalid' }, 'none'],
    [{ 'tls-server-name': '127.0.0.2' }, 'none'],
    [{ 'tls-server-name': 'other.invalid' }, 'usage'],
    [{}, 'usage'],
  ])('for other names, with %j, gives %s', async (fields, failureClass) => {
    const server = await serve(undefined, await authority.issue({ hosts: ['kubernetes.invalid', '127.0.0.2'] }))
    const run = await lookUp({ config: kubeconfig({ server: server.url, ...trust, ...fields }) })
    expect(run.outputs['failure-class']).toBe(failureClass)
  })

  test.each([
    ['SSL_CERT_FILE', { SSL_CERT_FILE: 'certs/ca.pem' }, false, 'none'],
    ['SSL_CERT_DIR', { SSL_CERT_DIR: 'absent:certs' }, false, 'none'],
    ['NODE_EXTRA_CA_CERTS', { NODE_EXTRA_CA_CERTS: 'certs/ca.pem' }, false, 'none'],
    ['no store', {}, false, 'usage'],
    ["the system's store, but not in the kubeconfig's", { SSL_CERT_FILE: 'certs/ca.pem' }, true, 'usage'],
  ])('from an authority in %s', async (_, env, namesAnother, failureClass) => {
    const server = await serve(undefined, tls)
    const named = namesAnother && { 'certificate-authority-data': btoa((await createAuthority('other')).cert) }
    const files = { 'certs/ca.pem': authority.cert, 'certs/README': 'No certificate.' }
    const run = await lookUp({ config: kubeconfig({ server: server.url, ...named }), files, env })
    expect(run.outputs['failure-class']).toBe(failureClass)
  })

  test('it is checked against the authority even if the context has no user', async () => {
    const server = await serve(undefined, tls)
    const config = kubeconfig({ server: server.url, ...trust }).replace('user: test', 'user: absent')
    expect(outcome(await lookUp({ config }))).toEqual(['none'])
  })

  test('it can itself be the authority', async () => {
    const server = await serve(undefined, tls)
    const config = kubeconfig({ server: server.url, 'certificate-authority-data': btoa(tls.cert) })
    expect(outcome(await lookUp({ config }))).toEqual(['none'])
  })
})
