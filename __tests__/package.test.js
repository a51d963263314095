/** The command as a user installs it: outside the checkout, and with no registry in reach. */
import { cpSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { files } from '../package.json'
import { CLUSTER_CHECKS, FILE_CHECKS } from '../src/findings.ts'
import { readProjectFile } from './report/documents.js'
import { troubledDeploy } from './report/troubled-deploy.js'
import { PROJECT, removeFolder, temporaryFolder } from './support/files.js'
import { startProcess } from './support/process.js'
import { output } from './support/programs.js'
import { createBackend } from './support/stage/backend.js'
import { play } from './support/stage/index.js'

const root = temporaryFolder()
const repository = join(root, 'repository')
const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: '1' }
const backend = createBackend()

const git = (...args) => output('git', args, { env, cwd: repository })
const npm = (...args) => output('npm', [...args, '--offline', '--no-audit', '--no-update-notifier'], { env, cwd: root })

beforeAll(async () => {
  for (const path of [...files, 'package.json', 'package-lock.json']) {
    cpSync(join(PROJECT, path), join(repository, path), { recursive: true })
  }
  await git('init')
  await git('add', '.')
  await git('-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Release')
})
afterAll(async () => {
  await backend.stop()
  removeFolder(root)
})

test.each([
  ['pack', async () => join(root, (await npm('pack', repository)).trim())],
  ['git', async () => `git+${pathToFileURL(repository)}`],
])('installed from %s, it runs every check', async (name, specifier) => {
  const install = async () => npm('install', '--global', '--prefix', join(root, name), await specifier())
  // The second time is an upgrade.
  await install().then(install)
  const { run } = await play(backend, troubledDeploy, async (stage) => {
    const inputs = {
      ...troubledDeploy.inputs,
      source: `GitRepository/${stage.namespace}/flux-system`,
      kubeconfig: await stage.prepareJob(),
    }
    const flags = Object.entries(inputs).map(([flag, value]) => `--${flag}=${value}`)
    return startProcess(join(root, name, 'bin/flux-deploy-gate'), [...flags, '--json'], { env, cwd: stage.workspace })
  })
  expect(run.exitCode).toBe(1)
  const checks = JSON.parse(run.stdout).findings.map(({ check }) => check)
  expect(new Set(checks)).toEqual(new Set([...FILE_CHECKS, ...CLUSTER_CHECKS]))
})

test('the bundle carries the licences of what it holds, and stays under 2 MB', () => {
  const licenses = readProjectFile('dist/licenses.txt')
  for (const name of ['@actions/core', '@octokit/core', 'undici', 'picomatch', '@exodus/bytes']) {
    expect(licenses).toMatch(new RegExp(`^${name} [\\d.]+ \\(MIT\\)\n\n[^]{0,400}Permission is hereby granted`, 'm'))
  }
  const paths = readdirSync(join(PROJECT, 'dist'), { recursive: true })
  expect(paths.reduce((sum, path) => sum + statSync(join(PROJECT, 'dist', path)).size, 0)).toBeLessThan(2_000_000)
})
