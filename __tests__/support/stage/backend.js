import { startCluster } from '../cluster/index.js'
import { findControllers, startControllers } from '../flux/controllers.js'

const gatesEverywhere = () => process.env.FLUX_FEATURE_GATES?.split(',').filter(Boolean) ?? []

/**
 * Where scenarios run: simulated clusters or, with `real`, real ones that they share. There, Flux is the model unless
 * `controllers` is what `findControllers` found.
 */
export function createBackend({ real = false, controllers = real ? findControllers() : undefined } = {}) {
  const shared = new Map()
  let count = 0

  async function start({ flux, pods, featureGates }) {
    const cluster = await startCluster({ real, flux, pods })
    try {
      const running = flux && controllers ? await startControllers(cluster, controllers, featureGates) : undefined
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
      const isNeeded = (backend) => [needs].flat().includes(backend)
      if (isNeeded('simulated-cluster')) return !real
      if (isNeeded('real-cluster') && !real) return false
      if (!controllers) return !isNeeded('controllers')
      if (isNeeded('source-watcher') && !controllers.generator) return false
      return !flux || flux === controllers.release
    },
    /** A cluster and a namespace for one scenario. `stop` gives them back. */
    async lease({ flux = '2.9', ownCluster, pods, featureGates = [] }) {
      const setup = {
        pods: Boolean(pods),
        featureGates: controllers ? [...new Set([...gatesEverywhere(), ...featureGates])].sort() : [],
      }
      if (!real || ownCluster) return { ...(await start({ flux, ...setup })), namespace: 'flux-system', ...setup }
      const key = JSON.stringify(setup)
      if (!shared.has(key)) shared.set(key, start({ flux: true, ...setup }))
      const namespace = `scenario-${++count}`
      const { cluster } = await shared.get(key)
      await cluster.addNamespace(namespace)
      return { cluster, namespace, shared: true, stop() {}, ...setup }
    },
    stop: () => Promise.all([...shared.values()].map(async (each) => (await each.catch(() => undefined))?.stop())),
  }
}
