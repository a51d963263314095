import { existsSync } from 'node:fs'
import { chmod } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { flags } from '../cluster/real.js'
import { writeFiles } from '../files.js'
import { holds } from '../flux/types.js'
import { startProcess } from '../process.js'
import { assertRunning, findProgram, stopProcess } from '../programs.js'
import { eventually } from '../waiting.js'
import { PAUSE_IMAGE } from './registry.js'

/** On a tmpfs of confine.sh, as is all that containerd and the kubelet write. */
const FOLDER = '/run/node'
const SOCKET = '/run/containerd/containerd.sock'
/** By this name the API server reaches the kubelet, for logs. */
const NAME = 'localhost'

const containerdConfig = () => `version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "${FOLDER}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = "${join(dirname(findProgram('containerd')), '../lib/cni')}", conf_dir = "${FOLDER}/cni" }
registry = { config_path = "${FOLDER}/registries" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "${FOLDER}/runc" }
`

const network = (address) => ({
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [
    {
      type: 'bridge',
      bridge: 'bridge0',
      isGateway: true,
      ipam: { type: 'host-local', subnet: address.replace(/\d+$/, '0/16'), gateway: address },
    },
  ],
})

const KUBELET_CONFIG = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: `unix://${SOCKET}`,
  address: '127.0.0.1',
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },

  // The machine is not the kubelet's to manage.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  oomScoreAdj: 0,
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  localStorageCapacityIsolation: false,
  evictionHard: { 'memory.available': '0%' },
  imageGCHighThresholdPercent: 100,
  volumePluginDir: `${FOLDER}/volume-plugins`,
  resolvConf: '',

  // Scenarios share the node. None waits for another, and each pulls an image itself though another has done so.
  maxPods: 1000,
  serializeImagePulls: false,
  registryPullQPS: 0,
  // The kubelet's client takes 0 for its default of five a second, which would hold the Events of ten rows back.
  eventRecordQPS: 1000,
  eventBurst: 1000,
  kubeAPIQPS: 500,
  kubeAPIBurst: 1000,
  imagePullCredentialsVerificationPolicy: 'AlwaysVerify',

  // The back-off of pulls has no such setting.
  crashLoopBackOff: { maxContainerRestartPeriod: '3s' },
  featureGates: { KubeletCrashLoopBackOffMax: true, KubeletEnsureSecretPulledImages: true },
}

/** containerd and a kubelet, which pull every image from `registryUrl`. Returns the function that stops them. */
export async function startNode(cluster, { address, registryUrl }) {
  writeFiles(FOLDER, {
    'containerd.toml': containerdConfig(),
    'kubelet.yaml': stringify({ ...KUBELET_CONFIG, clusterDNS: [address] }),
    'cni/pods.conflist': JSON.stringify(network(address)),
    // After a mere mirror, containerd would go on to the image's own host. It ignores a file without `[host]`.
    'registries/_default/hosts.toml': `server = "${registryUrl}"\n[host]\n`,
    runc: '#!/bin/sh\nexec runc --rootless=true "$@"\n',
  })
  await chmod(join(FOLDER, 'runc'), 0o755)
  const running = new Map()
  const stop = () => Promise.all([...running.values()].map(stopProcess))

  async function start(name, options, isReady) {
    running.set(name, startProcess(findProgram(name), flags(options), { cwd: FOLDER, env: { PATH: process.env.PATH } }))
    await eventually(name, () => {
      for (const each of running) assertRunning(...each)
      return isReady()
    })
  }

  const kubeconfig = await cluster.kubeconfig()
  await start('containerd', { config: 'containerd.toml' }, () => existsSync(SOCKET))
  await start(
    'kubelet',
    { config: 'kubelet.yaml', kubeconfig, 'hostname-override': NAME, 'node-ip': address },
    async () => (await cluster.client.list({ apiVersion: 'v1', kind: 'Node' })).some((node) => holds(node, 'Ready')),
  )
  return stop
}
