import { startProcess } from '../process.js'
import { assertRunning, findProgram, stopProcess } from '../programs.js'
import { eventually } from '../waiting.js'
import { flags } from './real.js'

const CONTROLLERS =
  'deployment,replicaset,statefulset,daemonset,job,cronjob,ttl-after-finished,garbagecollector,namespace,serviceaccount,resourcequota,pvc-protection,endpointslice'

/** kube-controller-manager and kube-scheduler from PATH. Neither listens on any port. Returns the function that stops them. */
export async function startControlPlane(client, kubeconfig) {
  const common = { kubeconfig, 'secure-port': 0, 'leader-elect': false, 'kube-api-qps': 500, 'kube-api-burst': 1000 }
  const options = { 'kube-controller-manager': { ...common, controllers: CONTROLLERS }, 'kube-scheduler': common }
  const programs = Object.keys(options).map((name) => [name, findProgram(name)])
  const children = programs.map(([name, path]) => [name, startProcess(path, flags(options[name]))])
  const stop = () => Promise.all(children.map(([, child]) => stopProcess(child)))
  const working = () => {
    for (const [name, child] of children) assertRunning(name, child)
    return client.get({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: 'flux-system', name: 'default' },
    })
  }
  await eventually('kube-controller-manager', working, { everyMs: 100 }).catch((error) =>
    stop().then(() => Promise.reject(error)),
  )
  return stop
}
