/** Why a Secret or ConfigMap that a pod refers to can't be used, if it can't. */
async function whyUnusable({ client, pod }, kind, { name, key, optional } = {}) {
  if (!name || optional) return undefined
  const { namespace } = pod.metadata
  const found = await client.get({ apiVersion: 'v1', kind, metadata: { namespace, name } })
  if (!found) return `${kind.toLowerCase()} "${name}" not found`
  const hasKey = !key || key in { ...found.data, ...found.stringData }
  return hasKey ? undefined : `couldn't find key ${key} in ${kind} ${namespace}/${name}`
}

/** Returns why the container has to wait, unless its environment can be made. */
export async function checkEnvironment(worker, { envFrom = [], env = [] }) {
  for (const source of [...envFrom, ...env.map(({ valueFrom }) => valueFrom ?? {})]) {
    const message =
      (await whyUnusable(worker, 'Secret', source.secretRef ?? source.secretKeyRef)) ??
      (await whyUnusable(worker, 'ConfigMap', source.configMapRef ?? source.configMapKeyRef))
    if (message) return { reason: 'CreateContainerConfigError', message }
  }
  return undefined
}

/** A node has no folders. */
const whyNoFolder = ({ path, type } = {}) =>
  type === 'Directory' ? `hostPath type check failed: ${path} is not a directory` : undefined

/** Waits for the volumes that a container mounts. Only Events tell of a failure: the status says ContainerCreating. */
export async function mountVolumes(worker) {
  const { volumes = [], initContainers = [], containers } = worker.pod.spec
  const mounts = [...initContainers, ...containers].flatMap(({ volumeMounts = [] }) => volumeMounts)
  for (const { name, secret, configMap, hostPath } of volumes) {
    if (!mounts.some((mount) => mount.name === name)) continue
    for (let failures = 1; ; failures++) {
      const why =
        (await whyUnusable(worker, 'Secret', { ...secret, name: secret?.secretName })) ??
        (await whyUnusable(worker, 'ConfigMap', configMap)) ??
        whyNoFolder(hostPath)
      if (!why) break
      worker.event('Warning', 'FailedMount', `MountVolume.SetUp failed for volume "${name}" : ${why}`)
      await worker.pause(worker.backOff(failures) / 4)
    }
  }
}
