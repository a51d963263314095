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

/** Waits for a pod's volumes. Only Events tell of one that is missing: the status says ContainerCreating. */
export async function mountVolumes(worker) {
  for (const { name, secret, configMap } of worker.pod.spec.volumes ?? []) {
    for (let failures = 1; ; failures++) {
      const why =
        (await whyUnusable(worker, 'Secret', { ...secret, name: secret?.secretName })) ??
        (await whyUnusable(worker, 'ConfigMap', configMap))
      if (!why) break
      worker.event('Warning', 'FailedMount', `MountVolume.SetUp failed for volume "${name}" : ${why}`)
      await worker.pause(worker.backOff(failures) / 4)
    }
  }
}
