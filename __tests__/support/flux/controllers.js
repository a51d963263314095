import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { flags } from '../cluster/real.js'
import { removeFolder, temporaryFolder } from '../files.js'
import { startProcess } from '../process.js'
import { assertRunning, stopProcess } from '../programs.js'
import { freePorts } from '../servers.js'
import { eventually } from '../waiting.js'

const REQUIRED = ['source-controller', 'kustomize-controller', 'helm-controller']
const STORES_ARTIFACTS = ['source-controller', 'source-watcher']

/** What the folder named by FLUX_CONTROLLERS holds, or nothing if that is not set. */
export function findControllers(folder = process.env.FLUX_CONTROLLERS) {
  if (!folder) return undefined
  const missing = [...REQUIRED, 'crds'].filter((name) => !existsSync(join(folder, name)))
  if (missing.length) throw new Error(`FLUX_CONTROLLERS is ${folder}, which lacks ${missing.join(', ')}`)
  const crds = readdirSync(join(folder, 'crds')).map((file) => readFileSync(join(folder, 'crds', file), 'utf8'))
  // The programs cannot print their version. This field came with the release that retries a failed prune.
  const retriesPrune = crds.some((text) => /^ +kind: Kustomization$/m.test(text) && /^ {14}ignore:$/m.test(text))
  return {
    folder: resolve(folder),
    release: retriesPrune ? '2.9' : '2.8',
    generator: existsSync(join(folder, 'source-watcher')),
  }
}

/**
 * Runs Flux's own controllers against a cluster, as plain processes that listen on loopback only. `featureGates` are
 * turned on in kustomize-controller and helm-controller.
 */
export async function startControllers(cluster, { folder, generator }, featureGates = []) {
  const home = temporaryFolder()
  const env = {
    HOME: home,
    TMPDIR: home,
    KUBECONFIG: await cluster.kubeconfig('admin'),
    RUNTIME_NAMESPACE: 'flux-system',
  }
  const names = generator ? [...REQUIRED, 'source-watcher'] : REQUIRED
  const ports = await freePorts(names.length)

  const children = names.map((name, index) => {
    const options = { 'metrics-addr': '0', 'health-addr': '0', concurrent: 16 }
    if (STORES_ARTIFACTS.includes(name)) {
      const address = `127.0.0.1:${ports[index]}`
      mkdirSync(join(home, name))
      Object.assign(options, { 'storage-path': join(home, name), 'storage-addr': address, 'storage-adv-addr': address })
    } else {
      options['feature-gates'] = ['ExternalArtifact', ...featureGates].map((gate) => `${gate}=true`).join(',')
    }
    return startProcess(join(folder, name), flags(options), { env })
  })

  async function stop() {
    await Promise.all(children.map(stopProcess))
    removeFolder(home)
  }

  const working = (child, index) => {
    assertRunning(names[index], child)
    return child.log().includes('Starting workers')
  }
  await eventually("Flux's controllers", () => children.every(working)).catch((error) =>
    stop().then(() => Promise.reject(error)),
  )
  return { stop }
}
