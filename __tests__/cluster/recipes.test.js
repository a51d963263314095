/** The recipes of docs/security.md, run as they are printed. Stand-ins play `gh` and GitHub's OIDC issuer. */
import { generateKeyPairSync, sign } from 'node:crypto'
import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parse, stringify } from 'yaml'
import { outcome, serve } from '../kube/support.js'
import { readProjectFile } from '../report/documents.js'
import { runAction } from '../support/action.js'
import { createAuthority } from '../support/certificates.js'
import { startCluster } from '../support/cluster/index.js'
import { PROJECT, removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { findProgram, output } from '../support/programs.js'

const PAGE = readProjectFile('docs/security.md')
const block = (holding) => [...PAGE.matchAll(/^```\w+\n([^`]*)```/gm)].find(([, code]) => code.includes(holding))[1]

/** A folder of shell scripts that goes first on PATH. */
function addPrograms(scripts) {
  const folder = temporaryFolder()
  onTestFinished(() => removeFolder(folder))
  for (const [name, script] of Object.entries(scripts)) {
    writeFiles(folder, { [name]: `#!/bin/sh\n${script}\n` })
    chmodSync(join(folder, name), 0o755)
  }
  vi.stubEnv('PATH', `${folder}:${process.env.PATH}`)
  onTestFinished(vi.unstubAllEnvs)
  return folder
}

async function start() {
  const cluster = await startCluster({ real: true })
  onTestFinished(cluster.stop)
  return cluster
}

/** Runs a recipe as the administrator. Gives what `gh` was told and sent, and the user that kubectl then is. */
async function follow(cluster, recipe, jobEnv) {
  const repository = JSON.stringify({ id: 22, name: 'REPO', owner: { id: 11, login: 'OWNER' } })
  const gh = `if [ "$1" = api ]; then echo '${repository}' | jq -r "$4"; else echo "$@"; cat > "$HOME/stored"; fi`
  const folder = addPrograms({ gh })
  const env = { PATH: process.env.PATH, HOME: folder, KUBECONFIG: await cluster.kubeconfig('admin') }
  const said = await output('sh', ['-c', recipe], { env, cwd: PROJECT })
  const KUBECONFIG = join(folder, 'stored')
  const whoami = ['auth', 'whoami', '-ojsonpath={.status.userInfo.username}']
  const user = () => output('kubectl', whoami, { env: { ...env, ...jobEnv, KUBECONFIG } })
  return { told: said.trim().split('\n').at(-1), config: readFileSync(KUBECONFIG, 'utf8'), user }
}

/** Looks up one object that the shipped roles may read, or one that they may not. */
async function gate(config, { env, kind = 'Kustomization', apiVersion = 'kustomize.toolkit.fluxcd.io/v1' } = {}) {
  const files = { config, 'retired.yaml': stringify([{ apiVersion, kind, namespace: 'default', name: 'old' }]) }
  return runAction({ files, env, inputs: { checks: 'retired', retired: 'retired.yaml', kubeconfig: 'config' } })
}

test('from a shipped role to a kubeconfig in a secret, and from a refusal to the rule that ends it', async () => {
  const cluster = await start()
  const recipe = block('gh secret set')
  const { told, config, user } = await follow(cluster, recipe)
  expect(told).toBe('secret set KUBECONFIG --repo OWNER/REPO')
  expect(config).not.toContain((await cluster.user('admin')).token)
  expect(await user()).toBe('system:serviceaccount:flux-system:flux-deploy-gate')
  expect(outcome(await gate(config))).toEqual(['none'])

  const secret = { apiVersion: 'v1', kind: 'Secret' }
  const refused = await gate(config, secret)
  expect(outcome(refused)).toEqual(['usage', 'permission-missing'])
  const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/flux-deploy-gate'
  const role = await cluster.client.request('GET', path)
  role.rules.push(parse(/`(\{.*\})`/.exec(refused.report.findings[0].advice)[1]))
  await cluster.client.request('PUT', path, { body: role })
  await expect.poll(async () => outcome(await gate(config, secret)), { timeout: 10_000 }).toEqual(['none'])

  const rehearsal = await follow(cluster, recipe.replace(/.*/, /`(role=rehearse .*?)`/.exec(PAGE)[1]))
  expect(rehearsal.told).toBe('secret set REHEARSE_KUBECONFIG --repo OWNER/REPO')
  expect(await rehearsal.user()).toBe('system:serviceaccount:flux-system:flux-deploy-gate-rehearse')
})

test("with no stored secret, the job's own token is accepted, and fetched again once it is rejected", async () => {
  const authority = await createAuthority()
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
  const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
  const issuer = await serve(
    ({ url }) =>
      url === '/keys'
        ? [200, { keys: [publicKey.export({ format: 'jwk' })] }]
        : [200, { issuer: issuer.url, jwks_uri: `${issuer.url}/keys` }],
    await authority.issue(),
  )
  let repository = 'OWNER/REPO'
  let branch = 'main'
  let lifetimes = []
  const runner = await serve(({ url, headers }) => {
    if (headers.authorization !== 'Bearer of-the-job') return [401, {}]
    const claims = {
      iss: issuer.url,
      aud: new URL(url, runner.url).searchParams.get('audience'),
      sub: `repo:${repository}:ref:refs/heads/${branch}`,
      exp: Math.round(Date.now() / 1000) + (lifetimes.shift() ?? 300),
    }
    const signed = `${part({ alg: 'RS256' })}.${part(claims)}`
    return [200, { value: `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}` }]
  })
  const env = {
    ACTIONS_ID_TOKEN_REQUEST_URL: `${runner.url}/?api-version=2`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'of-the-job',
  }

  const authentication = parse(block('AuthenticationConfiguration'))
  Object.assign(authentication.jwt[0].issuer, { url: issuer.url, certificateAuthority: authority.cert })
  const withFlag = `exec ${findProgram('kube-apiserver')} --authentication-config="$0.yaml" "$@"`
  writeFiles(addPrograms({ 'kube-apiserver': withFlag }), { 'kube-apiserver.yaml': stringify(authentication) })

  const { told, config, user } = await follow(await start(), block('gh variable set'), env)
  expect(told).toBe('variable set KUBECONFIG --repo OWNER/REPO')
  await expect.poll(user, { timeout: 30_000, interval: 500 }).toBe('github:repo:OWNER/REPO:ref:refs/heads/main')
  lifetimes = [-600]
  expect(outcome(await gate(config, { env }))).toEqual(['none'])
  expect(lifetimes).toEqual([])
  repository = 'OWNER@11/REPO@22'
  expect(outcome(await gate(config, { env }))).toEqual(['none'])
  repository = 'OWNER@11/REPO@33'
  expect(outcome(await gate(config, { env }))).toEqual(['usage', 'permission-missing'])
  repository = 'OWNER/REPO'
  branch = 'other'
  expect(outcome(await gate(config, { env }))).toEqual(['usage', 'permission-missing'])
}, 120_000)
