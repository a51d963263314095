import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { ORIGINS, withInstalled } from '../support/install.js'
import { rehearsalKubeconfig } from '../support/rehearsal/account.js'
import { createBackend } from '../support/stage/backend.js'
import { createStage } from '../support/stage/index.js'
import { deployment, layer } from '../support/stage/manifests.js'

const backend = createBackend({ real: true })
afterAll(() => backend.stop())

async function expectNewImage(command) {
  const { exitCode, stdout, stderr } = await command.result
  expect(exitCode, stdout + stderr).toBe(0)
  expect(JSON.parse(stdout).changes).toMatchObject([
    { action: 'changed', versions: [{ from: 'example.com/web:1', to: 'example.com/web:2' }] },
  ])
}

test.each(ORIGINS)(
  'installed from %s, it rehearses a change and then judges its deploy',
  (origin) =>
    withInstalled(origin, async (start) => {
      const s = await createStage(backend, { pods: true })
      const liveImage = async () => (await s.get('Deployment/web')).spec.template.spec.containers[0].image
      try {
        await s.deployed([layer('apps')], { apps: [deployment('web')] })
        await s.rolledOut('Deployment/web')
        await s.push({ apps: [deployment('web', '2')] })
        const kubeconfig = await s.prepareJob()
        const guarded = join(s.workspace, '../kubeconfig')
        writeFileSync(guarded, await rehearsalKubeconfig(s.cluster))

        await expectNewImage(start(s, { checks: 'rehearse', kubeconfig: guarded }))
        expect(await liveImage()).toBe('example.com/web:1')
        await expectNewImage(start(s, { kubeconfig }))
        expect(await liveImage()).toBe('example.com/web:2')
      } finally {
        await s.stop()
      }
    }),
  240_000,
)
