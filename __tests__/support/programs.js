import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { startProcess } from './process.js'

const PACKAGES = {
  etcd: 'etcd',
  'kube-apiserver': 'kubernetes-server',
  'kube-controller-manager': 'kubernetes-server',
  'kube-scheduler': 'kubernetes-server',
  kubelet: 'kubernetes-server',
  kubectl: 'kubernetes-client',
  flux: 'flux',
  helm: 'kubernetes-helm',
  act: 'act',
  actionlint: 'actionlint',
}

export const programOnPath = (name, path = process.env.PATH) =>
  path
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync)

/** The path of a program on PATH. A missing one is a failure that says how to install it, never a skip. */
export function findProgram(name, path = process.env.PATH) {
  const found = programOnPath(name, path)
  if (found) return found
  if (!PACKAGES[name]) throw new Error(`${name} is not on PATH. docs/testing.md says where it comes from.`)
  const packages = [...new Set(Object.values(PACKAGES))].join(' ')
  throw new Error(
    `${name} is not on PATH. Install it (package ${PACKAGES[name]}) and the other cluster test programs with:\n` +
      `  micromamba create -y -p ~/.flux-deploy-gate -c conda-forge ${packages}\n` +
      '  export PATH=~/.flux-deploy-gate/bin:$PATH',
  )
}

/** Runs a program to its end and returns what it printed. A failure throws. */
export async function output(command, args, options) {
  const { exitCode, stdout, stderr } = await startProcess(command, args, options).result
  if (exitCode !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${exitCode}:\n${stderr}`)
  return stdout
}

/** Throws with the end of its log if a program that should be serving has ended. */
export function assertRunning(name, child) {
  if (!child.running()) throw new Error(`${name} has ended:\n${child.log().slice(-3000)}`)
}

export async function stopProcess(child) {
  child.kill('SIGKILL')
  await child.result
}
