import assert from 'node:assert/strict'
import { join } from 'node:path'
import { startAction } from '../support/action.js'
import { removeFolder } from '../support/files.js'
import { createBackend } from '../support/stage/backend.js'
import { createStage } from '../support/stage/index.js'
import { SOURCE } from '../support/stage/manifests.js'

export const REPORTING_USAGE = ['--require', join(import.meta.dirname, 'usage.cjs')]

export const usageOf = ({ stderr }) => JSON.parse(/^usage (.*)$/m.exec(stderr)[1])

/** A time for a wrong verdict would mean nothing. */
export async function ending(action, failureClass = 'none') {
  const run = await action.result
  assert.equal(run.outputs['failure-class'], failureClass, run.stdout.slice(-5000) + run.stderr)
  return run
}

/** Runs `measure` on a real API server of its own. Flux is the model, unless `controllers` are given. */
export async function onStage({ controllers = false, ...scenario }, measure) {
  const backend = createBackend({ real: true, controllers })
  try {
    const stage = await createStage(backend, scenario)
    try {
      return await measure(stage)
    } finally {
      // The whole server is about to go, and emptying a fleet first would take a minute.
      stage.clear = () => {}
      await stage.stop()
    }
  } finally {
    await backend.stop()
  }
}

/** Checks the head out, and gives a function that starts the action with its default checks and the shipped role. */
export async function prepareGate(stage, { proxy, nodeArgs } = {}) {
  removeFolder(stage.workspace)
  await stage.prepareJob()
  const kubeconfig = await (proxy ?? stage.cluster).kubeconfig('read-write')
  const inputs = { kubeconfig, source: `GitRepository/${stage.namespace}/${SOURCE}` }
  return () => startAction({ workspace: stage.workspace, inputs, nodeArgs })
}

export async function timeGate(stage, { failureClass, ...options } = {}) {
  const start = await prepareGate(stage, options)
  return ending(start(), failureClass)
}
