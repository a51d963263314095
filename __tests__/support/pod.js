/** Runs a program as if in a pod. The service account is mounted in a namespace of its own, not on the machine. */
import { spawnSync } from 'node:child_process'

const UNSHARE = ['--map-root-user', '--mount']
const MOUNT =
  'mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io && ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"'

/** A command and its arguments, where `folder` holds `token` and `ca.crt`. */
export const inPod = (folder, command, args) => ['unshare', [...UNSHARE, 'sh', '-c', MOUNT, folder, command, ...args]]

export const canMakePods = spawnSync(...inPod('/', 'true', [])).status === 0

export function podVariables(url) {
  const { hostname, port } = new URL(url)
  return { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port }
}
