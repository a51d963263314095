/** Small Flux objects for table tests. */

export const sha = (digit) => digit.repeat(40)
export const OLD = `main@sha1:${sha('a')}`
export const NEW = `main@sha1:${sha('b')}`

/** Each condition is `[status, reason, message, more]`. */
export function fluxObject(kind, name, { conditions = {}, spec = {}, status = {}, metadata = {} } = {}) {
  const generation = metadata.generation ?? 1
  const listed = Object.entries(conditions).map(([type, [state, reason, message = '', more]]) => ({
    type,
    status: state,
    reason,
    message,
    observedGeneration: generation,
    ...more,
  }))
  return {
    kind,
    metadata: { namespace: 'ns', name, uid: name, generation, ...metadata },
    spec,
    status: { observedGeneration: generation, conditions: listed, ...status },
  }
}

export const readyAt = (revision) => ({
  conditions: { Ready: ['True', 'ReconciliationSucceeded', `Applied revision: ${revision}`] },
  status: { lastAppliedRevision: revision, lastAttemptedRevision: revision },
})

export const failedAt = (revision, reason, message, step = 'Detecting drift') => ({
  conditions: {
    Ready: ['False', reason, message],
    Reconciling: ['True', 'ProgressingWithRetry', `${step} for revision ${revision} with a timeout of 1m`],
  },
})

export const runningAt = (revision, step = 'Detecting drift') => ({
  conditions: {
    Ready: ['Unknown', 'Progressing', 'Reconciliation in progress'],
    Reconciling: ['True', 'Progressing', `${step} for revision ${revision} with a timeout of 1m`],
  },
})

export const blocked = { conditions: { Ready: ['False', 'DependencyNotReady', "dependency 'ns/x' is not ready"] } }
