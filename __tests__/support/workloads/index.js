import { setMaxListeners } from 'node:events'
import { startControllerModel } from './controllers/index.js'
import { startKubelet } from './kubelet/index.js'
import { addNode, markUnreachable } from './nodes.js'

/** The real kubelet's back-off, for the benchmark. */
export const REAL_BACK_OFF = { backOffMs: 10_000, longestBackOffMs: 300_000 }

/**
 * Makes pods run in the namespaces that it `owns`: two nodes, their kubelet and, where the cluster is simulated, the
 * model of kube-controller-manager and kube-scheduler.
 */
export async function startWorkloads(
  cluster,
  { owns = () => true, backOffMs = 400, longestBackOffMs = 1600, onStatus },
) {
  const stopping = new AbortController()
  const { signal } = stopping
  const clients = { kubelet: cluster.connect('kubelet'), manager: cluster.connect('kube-controller-manager') }
  const defects = []
  setMaxListeners(0, signal)
  const shared = {
    signal,
    backOff: (failures) => Math.min(backOffMs * 2 ** (failures - 1), longestBackOffMs),
    /** Lets work go on in the background. If it throws, so does `stop`. */
    spawn: (work) => void work.catch((error) => signal.aborted || defects.push(error)),
  }

  for (const name of ['node-1', 'node-2']) await addNode(clients.kubelet, name)
  const kubelet = await startKubelet({ ...shared, client: clients.kubelet, owns, onStatus })
  cluster.serveLogs?.(kubelet.logOf)
  if (!cluster.real) await startControllerModel({ ...shared, client: clients.manager })

  return {
    image: kubelet.image,
    evict: kubelet.evict,
    addNode: (name, labels) => addNode(clients.kubelet, name, labels),
    killNode(name) {
      kubelet.stopOn(name)
      return markUnreachable(clients.manager, name)
    },
    async stop() {
      stopping.abort()
      for (const client of Object.values(clients)) client.close()
      if (defects.length) throw defects[0]
    },
  }
}
