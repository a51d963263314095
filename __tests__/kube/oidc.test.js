import { beforeAll, expect, test } from 'vitest'
import { createAuthority } from '../support/certificates.js'
import { readBody } from '../support/servers.js'
import { everythingSaid, kubeconfig, lookUp, OLD_MAP, outcome, serve, status, TOKEN } from './support.js'

const MANY = Array.from({ length: 20 }, (_, index) => ({ ...OLD_MAP, name: `old-${index}` }))

let authority
let tls
beforeAll(async () => {
  authority = await createAuthority()
  tls = await authority.issue()
})

const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
const jwt = (sub, seconds) => `${part({})}.${part({ sub, exp: Math.round(Date.now() / 1000) + seconds })}.signature`

/** Runs the gate with an issuer that gives `answers` to its grants in turn. */
async function withIssuer(config, answers, answerOfServer) {
  const grants = []
  const issuer = await serve(async (request) => {
    if (request.url === '/realm/.well-known/openid-configuration')
      return [200, { token_endpoint: `${issuer.url}/token` }]
    const form = Object.fromEntries(new URLSearchParams(String(await readBody(request))))
    return answers[grants.push({ ...form, authorization: request.headers.authorization }) - 1]
  }, tls)
  const server = await serve(answerOfServer)
  const provider = {
    'idp-issuer-url': `${issuer.url}/realm`,
    'idp-certificate-authority-data': btoa(authority.cert),
    'client-id': 'gate',
    'refresh-token': TOKEN,
    ...config,
  }
  const user = { 'auth-provider': { name: 'oidc', config: provider } }
  const run = await lookUp({ config: kubeconfig({ server: server.url }, user), entries: MANY })
  const sent = new Set(server.requests.map(({ headers }) => headers.authorization.slice('Bearer '.length)))
  return { run, grants, sent: [...sent] }
}

test('a token that is still good is sent as it stands', async () => {
  const stored = jwt('stored', 600)
  const { run, grants, sent } = await withIssuer({ 'id-token': stored }, [])
  expect([outcome(run), grants, sent]).toEqual([['none'], [], [stored]])
})

test.each([
  ['an expired token', { 'id-token': jwt('stored', -60) }, { client_id: 'gate' }],
  ['no token', { 'client-secret': 's:1' }, { authorization: `Basic ${btoa('gate:s%3A1')}` }],
])('%s is renewed once for many requests', async (_, config, client) => {
  const fresh = jwt('fresh', 600)
  const { run, grants, sent } = await withIssuer(config, [[200, { id_token: fresh }]])
  expect([outcome(run), sent]).toEqual([['none'], [fresh]])
  expect(grants).toEqual([{ grant_type: 'refresh_token', refresh_token: TOKEN, ...client }])
})

test("a rejected token is renewed with the latest refresh token, through the issuer's outage", async () => {
  const [first, second] = [jwt('first', 600), jwt('second', 600)]
  const answers = [
    [200, { id_token: first, refresh_token: 'rotated' }],
    [503, {}],
    [200, { id_token: second }],
  ]
  const rejectFirst = ({ headers }) => (headers.authorization.includes(first) ? [401, status(401)] : undefined)
  const { run, grants, sent } = await withIssuer({}, answers, rejectFirst)
  expect([outcome(run), sent]).toEqual([['none'], [first, second]])
  expect(grants.map((grant) => grant.refresh_token)).toEqual([TOKEN, 'rotated', 'rotated'])
})

test.each([
  ['its issuer answered HTTP 400', {}, [400, { error_description: TOKEN }]],
  ['its issuer gave no id_token', {}, [200, { access_token: TOKEN }]],
  ['its issuer has no https URL', { 'idp-issuer-url': 'http://127.0.0.1:0' }],
  ['handshake with the OIDC issuer', { 'idp-certificate-authority-data': undefined }],
  ['holds no id-token', { 'refresh-token': undefined }],
])('"%s" is a usage error that quotes no credential', async (cause, config, answer) => {
  const { run, sent } = await withIssuer(config, [answer])
  expect([run.report.failureClass, sent]).toEqual(['usage', []])
  expect(run.errors).toMatchObject([{ message: expect.stringContaining(cause) }])
  expect(everythingSaid(run)).not.toContain(TOKEN)
})
