/** Flux in virtual time, with every delay random: status in two writes, a lagging source cache, coalesced requests. */

const OLD = `main@sha1:${'a'.repeat(40)}`
export const NEW = `main@sha1:${'b'.repeat(40)}`
export const SOURCE = 'GitRepository/ns/repo'
export const TOKEN = 'reconcile.fluxcd.io/requestedAt'
export const EPOCH = Date.UTC(2026, 0, 1)

const TIMED_OUT =
  'Internal error occurred: failed calling webhook "w": failed to call webhook: context deadline exceeded'
const DENIED = 'admission webhook "w" denied the request: no'
const FAILURES = {
  path: ['ArtifactFailed', 'kustomization path not found: stat /tmp/k/app: no such file or directory'],
  denied: ['ReconciliationFailed', `ConfigMap/ns/a dry-run failed: ${DENIED}`],
  flaky: ['ReconciliationFailed', `ConfigMap/ns/a dry-run failed (InternalError): ${TIMED_OUT}`],
  down: ['ReconciliationFailed', `ConfigMap/ns/a dry-run failed (InternalError): ${TIMED_OUT}`],
  prune: ['PruneFailed', `delete failed, errors: ConfigMap/ns/old delete failed: ${DENIED};`],
  unhealthy: [
    'HealthCheckFailed',
    "health check failed after 5s: timeout waiting for: [Deployment/ns/a status: 'InProgress']",
  ],
}
const STALE_ENTRY = { id: 'ns_old__ConfigMap' }

/**
 * `plan.layers[i]` has `dependsOn` and `parent` (indexes below i), and what a pass comes to: `before` at the old
 * revision, `withOldSpec` at the new one until the parent has applied a new spec, and `after` from then on.
 * Its first pass at the new revision to reach the step `abandonsAt` ends there.
 * `release` is the same for a HelmRelease that the layer applies.
 */
export function virtualFlux(clock, plan) {
  const objects = new Map()
  const listeners = []
  const warnings = []
  let onWarning
  /** What really happened: the objects that have succeeded with the new revision and their final spec. */
  const deployed = new Set()
  const checkingHealth = new Set()
  const wakers = new Map()
  let version = 0
  let head = OLD
  let cachedRevision = OLD
  const stamp = () => new Date(EPOCH + Math.floor(clock.now / 1000) * 1000).toISOString()

  function write(id, change) {
    const { metadata, status, ...rest } = objects.get(id)
    const object = {
      ...rest,
      metadata: { ...metadata, annotations: { ...metadata.annotations } },
      status: { ...status },
    }
    change(object)
    object.metadata.resourceVersion = String(++version)
    objects.set(id, object)
    for (const listener of listeners) listener(object)
  }

  /** Like Flux, it stamps what changes with the live generation, whichever one the pass began with. */
  function mark(id, conditions) {
    write(id, ({ status, metadata: { generation } }) => {
      for (const [type, values] of Object.entries(conditions)) {
        const old = status.conditions.find((condition) => condition.type === type)
        status.conditions = status.conditions.filter((condition) => condition !== old)
        if (!values) continue
        const [state, reason, message] = values
        const isSame = old?.reason === reason && old.message === message
        const lastTransitionTime = isSame ? old.lastTransitionTime : stamp()
        status.conditions.push({
          type,
          status: state,
          reason,
          message,
          observedGeneration: generation,
          lastTransitionTime,
        })
      }
    })
  }

  function* finish(id, start, conditions, rest) {
    mark(id, conditions)
    yield clock.jitter(300)
    write(id, ({ status }) =>
      Object.assign(status, rest, { lastHandledReconcileAt: start.metadata.annotations[TOKEN] }),
    )
  }

  /** `pass` returns the delay until Flux's own next pass. */
  function add(kind, name, spec, pass) {
    const id = `${kind}/ns/${name}`
    const metadata = { namespace: 'ns', name, uid: id, generation: 1, annotations: {} }
    objects.set(id, { kind, metadata, spec, status: { conditions: [], observedGeneration: -1 } })
    let state = 'idle'
    let turn = 0
    function* work() {
      while (state !== 'idle') {
        yield clock.jitter(800)
        state = 'running'
        const mine = ++turn
        const delay = yield* pass(id, objects.get(id))
        clock.after(delay, () => mine === turn && wake())
        if (state === 'running') state = 'idle'
      }
    }
    function wake() {
      const wasIdle = state === 'idle'
      state = 'queued'
      if (wasIdle) clock.spawn(work())
    }
    wakers.set(id, wake)
    wake()
    return id
  }

  function* fetch(id, start) {
    const revision = head
    yield clock.jitter(500)
    const isNew = revision !== start.status.artifact?.revision
    const artifact = isNew ? { revision, lastUpdateTime: stamp() } : start.status.artifact
    yield* finish(
      id,
      start,
      { Ready: ['True', 'Succeeded', `stored ${revision}`] },
      { artifact, observedGeneration: 1 },
    )
    if (isNew) {
      clock.after(clock.jitter(1500), () => {
        cachedRevision = revision
        for (const layer of layerIds) wakers.get(layer)()
      })
    }
    return 60_000
  }

  /** A flaky object heals some seconds after its first failure. */
  function outcomeOf(subject, isFinal, revision) {
    const outcome = revision === OLD ? subject.before : isFinal ? subject.after : subject.withOldSpec
    if (outcome !== 'flaky' || !isFinal || revision === OLD) return outcome
    subject.healsAt ??= clock.now + clock.jitter(20_000)
    return clock.now > subject.healsAt ? 'ok' : 'flaky'
  }

  function updateSpec(id) {
    if (objects.get(id).metadata.generation > 1) return
    write(id, ({ metadata }) => metadata.generation++)
    wakers.get(id)()
  }

  const isMet = (index, revision) => {
    const { metadata, status } = objects.get(layerIds[index])
    const ready = status.conditions.some(({ type, status: state }) => type === 'Ready' && state === 'True')
    return ready && status.observedGeneration === metadata.generation && status.lastAppliedRevision === revision
  }

  const reconcileLayer = (layer, index) =>
    function* (id, start) {
      const revision = cachedRevision
      const { generation } = start.metadata
      const unmet = layer.dependsOn.find((dependency) => !isMet(dependency, revision))
      if (unmet !== undefined) {
        const leftOver = start.status.conditions.find(({ type }) => type === 'Reconciling')
        yield* finish(id, start, {
          Ready: ['False', 'DependencyNotReady', `dependency 'ns/l${unmet}' is not ready`],
          ...(leftOver && { Reconciling: ['True', 'ProgressingWithRetry', leftOver.message] }),
        })
        return 30_000
      }
      let progress
      function* begin(step, status) {
        progress =
          plan.namesRevision || step === 'Running health checks'
            ? `${step} for revision ${revision} with a timeout of 1m`
            : step
        mark(id, {
          ...(step === 'Fetching manifests' && { Ready: ['Unknown', 'Progressing', 'in progress'] }),
          Reconciling: ['True', 'Progressing', progress],
        })
        yield clock.jitter(200)
        if (status) write(id, (object) => Object.assign(object.status, status))
        yield clock.jitter(1500)
      }
      const withHistory = (lastReconciledStatus) => ({
        history: [
          { lastReconciledStatus, lastReconciled: stamp(), metadata: { revision } },
          ...(start.status.history ?? []),
        ].filter(
          (entry, at, all) => all.findIndex((it) => it.lastReconciledStatus === entry.lastReconciledStatus) === at,
        ),
      })
      function* fail(outcome, status) {
        const [reason, message] = FAILURES[outcome]
        const conditions = {
          Ready: ['False', reason, message],
          Reconciling: ['True', 'ProgressingWithRetry', progress],
        }
        yield* finish(id, start, conditions, { ...status, ...(outcome !== 'path' && withHistory(reason)) })
        return plan.retryIntervalMs
      }

      const abandons = (step) => revision === NEW && layer.abandonsAt === step
      /** The step whose write failed is written after the Event, as the pass ends. */
      function* abandon(step, status) {
        layer.abandonsAt = undefined
        const event = {
          involvedObject: { kind: 'Kustomization', ...start.metadata },
          reason: 'Progressing',
          message: 'failed to update status: timed out waiting for the condition',
          lastTimestamp: stamp(),
        }
        warnings.push(event)
        onWarning?.(event)
        yield clock.jitter(2000)
        yield* begin(step, status)
        yield* finish(id, start, {})
        return plan.retryIntervalMs
      }

      const isFinal = !layer.specChanges || generation > 1
      const outcome = outcomeOf(layer, isFinal, revision)
      if (abandons('Fetching')) return yield* abandon('Fetching manifests')
      yield* begin('Fetching manifests')
      if (outcome === 'path') return yield* fail(outcome)
      const attempt = { lastAttemptedRevision: revision }
      if (abandons('Building')) return yield* abandon('Building manifests', attempt)
      yield* begin('Building manifests', attempt)
      if (['denied', 'flaky', 'down'].includes(outcome)) return yield* fail(outcome)

      const children = layerIds.filter((_, child) => plan.layers[child].parent === index)
      if (revision === NEW && isFinal) {
        for (const child of children) if (plan.layers[layerIds.indexOf(child)].specChanges) updateSpec(child)
        if (layer.release) updateSpec(`HelmRelease/ns/r${index}`)
      }
      const entries = [
        ...children.map((child) => ({ id: `ns_${child.split('/')[2]}_kustomize.toolkit.fluxcd.io_Kustomization` })),
        ...(layer.release ? [{ id: `ns_r${index}_helm.toolkit.fluxcd.io_HelmRelease` }] : []),
      ]
      const mustPrune =
        outcome === 'prune' && start.status.inventory?.entries.some((entry) => entry.id === STALE_ENTRY.id)
      const keepsStale = layer.after === 'prune' && (revision === OLD || !isFinal || (mustPrune && plan.retriesPrune))
      const inventory = { entries: keepsStale ? [...entries, STALE_ENTRY] : entries }
      if (mustPrune) return yield* fail(outcome, { inventory })
      if (layer.checksHealth || outcome === 'unhealthy') {
        checkingHealth.add(id)
        yield* begin('Running health checks', { inventory })
        checkingHealth.delete(id)
      }
      if (outcome === 'unhealthy') return yield* fail(outcome, { inventory })
      if (revision === NEW && isFinal) deployed.add(id)
      const conditions = {
        Ready: ['True', 'ReconciliationSucceeded', `Applied revision: ${revision}`],
        Reconciling: null,
      }
      const status = { inventory, lastAppliedRevision: revision, observedGeneration: generation }
      yield* finish(id, start, conditions, { ...status, ...withHistory('ReconciliationSucceeded') })
      return plan.intervalMs
    }

  const reconcileRelease = (release) => {
    let state = {}
    return function* (id, start) {
      const { generation, annotations } = start.metadata
      const reset = annotations['reconcile.fluxcd.io/resetAt']
      if (state.generation !== generation || (state.reset !== reset && reset === annotations[TOKEN])) {
        state = { generation, reset, failures: 0 }
      }
      mark(id, { Reconciling: ['True', 'Progressing', 'Fulfilling prerequisites'], Stalled: null })
      yield clock.jitter(300)
      if (!state.released && state.failures <= release.retries) {
        const running = "Running 'upgrade' action with timeout of 5m0s"
        mark(id, {
          Ready: ['Unknown', 'Progressing', running],
          Reconciling: ['True', 'Progressing', running],
        })
        write(id, ({ status }) => Object.assign(status, { lastAttemptedGeneration: generation }))
        yield clock.jitter(2000)
        const outcome = outcomeOf(release, true, generation > 1 ? NEW : OLD)
        // `lucky` fails for a real cause, which one of helm-controller's own retries gets past.
        state.released = outcome === 'ok' || (outcome === 'lucky' && state.failures === release.retries)
        if (state.released && generation > 1) deployed.add(id)
        if (!state.released) {
          state.failures++
          const error = [
            'False',
            'UpgradeFailed',
            `Helm upgrade failed for release ns/r: ${['flaky', 'down'].includes(outcome) ? TIMED_OUT : DENIED}`,
          ]
          mark(id, { Ready: error, Released: error })
          yield clock.jitter(300)
          write(id, ({ status }) =>
            Object.assign(status, { failures: state.failures, upgradeFailures: state.failures }),
          )
          mark(id, {
            Reconciling: ['True', 'Progressing', "Running 'rollback' action with timeout of 5m0s"],
          })
          yield clock.jitter(1000)
          mark(id, { Ready: ['False', 'RollbackSucceeded', 'Helm rollback succeeded'] })
        }
      }
      if (state.released) {
        const success = ['True', 'UpgradeSucceeded', 'Helm upgrade succeeded']
        const counts = { observedGeneration: generation, failures: 0, upgradeFailures: 0 }
        yield* finish(id, start, { Ready: success, Released: success, Reconciling: null }, counts)
        return plan.intervalMs
      }
      const willRetry = state.failures <= release.retries
      const conditions = willRetry
        ? { Reconciling: ['True', 'ProgressingWithRetry', 'retrying'] }
        : { Reconciling: null, Stalled: ['True', 'RetriesExceeded', 'Failed to upgrade'] }
      yield* finish(id, start, conditions, willRetry ? {} : { observedGeneration: generation })
      return willRetry ? 750 : 3_600_000
    }
  }

  add('GitRepository', 'repo', {}, fetch)
  const layerIds = plan.layers.map((_, index) => `Kustomization/ns/l${index}`)
  for (const [index, layer] of plan.layers.entries()) {
    const dependsOn = layer.dependsOn.map((dependency) => ({ name: `l${dependency}` }))
    const id = add(
      'Kustomization',
      `l${index}`,
      { sourceRef: { kind: 'GitRepository', name: 'repo' }, dependsOn },
      reconcileLayer(layer, index),
    )
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': `l${layer.parent}`,
      'kustomize.toolkit.fluxcd.io/namespace': 'ns',
    }
    if (layer.parent !== undefined) objects.get(id).metadata.labels = labels
    if (layer.after === 'prune') objects.get(id).status.inventory = { entries: [STALE_ENTRY] }
    if (layer.release)
      add(
        'HelmRelease',
        `r${index}`,
        { upgrade: { remediation: { retries: layer.release.retries } } },
        reconcileRelease(layer.release),
      )
  }

  return {
    objects,
    deployed,
    checkingHealth,
    onWrite: (listener) => listeners.push(listener),
    watchWarnings(listener) {
      onWarning = listener
      warnings.forEach(listener)
    },
    push() {
      head = NEW
    },
    annotate(id, annotations) {
      write(id, ({ metadata }) => Object.assign(metadata.annotations, annotations))
      wakers.get(id)()
    },
  }
}
