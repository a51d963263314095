import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { CLUSTER_CHECKS, FILE_CHECKS } from '../src/findings.ts'
import { readProjectFile } from './report/documents.js'
import { troubledDeploy } from './report/troubled-deploy.js'
import { PROJECT } from './support/files.js'
import { ORIGINS, withInstalled } from './support/install.js'
import { createBackend } from './support/stage/backend.js'
import { play } from './support/stage/index.js'

const backend = createBackend()
afterAll(() => backend.stop())

test.each(ORIGINS)('installed from %s, it runs every check', (origin) =>
  withInstalled(origin, async (start) => {
    const { run } = await play(backend, troubledDeploy, async (stage) =>
      start(stage, { ...troubledDeploy.inputs, kubeconfig: await stage.prepareJob() }),
    )
    expect(run.exitCode).toBe(1)
    const checks = JSON.parse(run.stdout).findings.map(({ check }) => check)
    expect(new Set(checks)).toEqual(new Set([...FILE_CHECKS, ...CLUSTER_CHECKS]))
  }),
)

test('the bundle carries the licences of what it holds, and stays under 2 MB', () => {
  const licenses = readProjectFile('dist/licenses.txt')
  for (const name of ['@actions/core', '@octokit/core', 'undici', 'picomatch', '@exodus/bytes']) {
    expect(licenses).toMatch(new RegExp(`^${name} [\\d.]+ \\(MIT\\)\n\n[^]{0,400}Permission is hereby granted`, 'm'))
  }
  const paths = readdirSync(join(PROJECT, 'dist'), { recursive: true })
  expect(paths.reduce((sum, path) => sum + statSync(join(PROJECT, 'dist', path)).size, 0)).toBeLessThan(2_000_000)
})
