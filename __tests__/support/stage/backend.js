import { startCluster } from '../cluster/index.js'
import { findControllers, startControllers } from '../flux/controllers.js'

/**
 * Where scenarios run: simulated clusters or, with `real`, one shared real one. There, Flux is the model unless
 * `controllers` is what `findControllers` found.
 */
export function createBackend({ real = false, controllers = real ? findControllers() : undefined } = {}) {
  let shared
  let count = 0

  async function start(flux) {
    const cluster = await startCluster({ real, flux })
    try {
      const running = flux && controllers ? await startControllers(cluster, controllers) : undefined
      return { cluster, stop: () => Promise.resolve(running?.stop()).then(cluster.stop) }
    } catch (error) {
      await cluster.stop()
      throw error
    }
  }

  return {
    real,
    controllers,
    /** Whether a scenario can be staged here at all. */
    suits({ flux, needs }) {
      if (needs === 'simulated-cluster') return !real
      if (!controllers) return needs !== 'controllers'
      if (needs === 'source-watcher' && !controllers.generator) return false
      return !flux || flux === controllers.release
    },
    /** A cluster and a namespace for one scenario. `stop` gives them back. */
    async lease({ flux = '2.9', ownCluster }) {
      if (!real || ownCluster) return { ...(await start(flux)), namespace: 'flux-system' }
      shared ??= start(true)
      const namespace = `scenario-${++count}`
      const { cluster } = await shared
      await cluster.addNamespace(namespace)
      return { cluster, namespace, shared: true, stop() {} }
    },
    stop: async () => (await shared?.catch(() => undefined))?.stop(),
  }
}
