import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'

import { createRecorder } from '../cluster/events.js'
import { StatusError } from '../cluster/protocol.js'
import { generatorController } from './generator.js'
import { kustomizationController } from './kustomization.js'
import { BACK_OFF, startQueue } from './queue.js'
import { releaseController } from './release.js'
import { sourceControllers } from './source.js'
import { API_VERSIONS } from './types.js'

const DEFAULTS = {
  release: '2.9',
  /** Says whether a namespace is this model's, so that several can share an API server. */
  owns: () => true,
  /** The time that a pass of this object spends working. */
  workMs: () => 0,
  /** The time between the two halves of a status write. */
  writeGapMs: 0,
  dependencySleepMs: 30_000,
  /** Flux waits 750 ms between adding its finalizer to a new object and the first real pass. */
  finalizerPauseMs: 50,
  concurrent: 4,
  /** Only helm-controller's side of `CancelHealthCheckOnNewRevision` is modelled. */
  featureGates: [],
  /** Without it a layer's inventory is filled but nothing is created, which keeps a large fleet cheap. */
  appliesObjects: true,
}

async function servedType(client, kind) {
  for (const apiVersion of [API_VERSIONS[kind], API_VERSIONS[kind].replace(/v1$/, 'v1beta2')]) {
    if (await client.resourceOf({ apiVersion, kind }).catch(() => false)) return { apiVersion, kind }
  }
  return undefined
}

/** A model of Flux's controllers. It knows the cluster only through its API, and takes sources from `remote`. */
export async function startModel(cluster, remote, options) {
  const settings = { ...DEFAULTS, ...options }
  const stopping = new AbortController()
  const { signal } = stopping
  const client = cluster.connect()
  const caches = Object.fromEntries(Object.keys(API_VERSIONS).map((kind) => [kind, new Map()]))
  const listeners = []
  const defects = []
  setMaxListeners(0, signal)

  const flux = {
    ...settings,
    client,
    remote,
    signal,
    artifacts: new Map(),
    record: createRecorder({ client, signal }),
    since: (release) => settings.release.localeCompare(release, 'en', { numeric: true }) >= 0,
    pause: (ms) => (ms ? sleep(ms, undefined, { signal }) : undefined),
    onChange: (listener) => listeners.push(listener),
    all: (kind) => caches[kind].values(),
    referredTo: ({ metadata }, { kind, name, namespace = metadata.namespace }) =>
      caches[kind].get(`${namespace}/${name}`),
    /** A failed request is tried again, as in Flux. Anything else is a defect of the model, which `stop` throws. */
    backOffAfter(error) {
      if (!signal.aborted && !(error instanceof StatusError) && !error.code) defects.push(error)
      return BACK_OFF
    },
  }
  const controllers = [
    ...sourceControllers(flux),
    generatorController(flux),
    kustomizationController(flux),
    releaseController(flux),
  ]
  for (const controller of controllers) startQueue(flux, controller)

  function onChange(object, previous) {
    const { kind, metadata } = object ?? previous
    if (!settings.owns(metadata.namespace)) return
    const key = `${metadata.namespace}/${metadata.name}`
    if (!object) return void caches[kind].delete(key)
    caches[kind].set(key, object)
    for (const listener of listeners) listener(object, previous)
  }
  const types = await Promise.all(Object.keys(caches).map((kind) => servedType(client, kind)))
  await Promise.all(types.filter(Boolean).map((type) => client.watch(type, onChange, signal)))

  return {
    async stop() {
      stopping.abort()
      client.close()
      if (defects.length) throw defects[0]
    },
  }
}
