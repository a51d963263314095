/** Builders of findings and reports, for the tests of the pure renderers. */

export const finding = (fields = {}) => ({
  check: 'reconcile',
  code: 'reconcile-failed',
  severity: 'error',
  class: 'real',
  title: 'Kustomization/flux-system/apps failed to build',
  message: 'Kustomization/flux-system/apps failed at this revision.',
  advice: 'Fix the kustomization.',
  ...fields,
})

export const layer = (name, state = 'ready', fields = {}) => ({
  id: `Kustomization/flux-system/${name}`,
  state,
  detail: '',
  dependsOn: [],
  attempts: 1,
  ...(state === 'ready' && { readyAfterMs: 4200 }),
  ...fields,
})

export const gate = (fields = {}) => ({
  key: 'example.com/rollout-gate-activated',
  location: { file: 'clusters/prod/kustomization.yaml', line: 4 },
  activated: '2026-07-26',
  warnsOn: '2026-08-02',
  failsOn: '2026-08-09',
  ageDays: 3,
  warnDays: 7,
  failDays: 14,
  state: 'active',
  ...fields,
})

export const change = (action, name, fields = {}) => ({
  action,
  object: { kind: 'Deployment', namespace: 'shop', name },
  layer: 'Kustomization/flux-system/apps',
  ...fields,
})

export const image = (from, to) => ({ of: 'image', name: 'app', from, to })

export function report(fields = {}) {
  const failureClass = fields.findings?.find(({ severity }) => severity === 'error')?.class ?? 'none'
  return {
    schemaVersion: 1,
    verdict: failureClass === 'none' ? 'pass' : 'fail',
    failureClass,
    revision: '',
    revisionReady: false,
    retries: 0,
    gateActive: false,
    checks: ['gates', 'reconcile'],
    durationMs: 12_000,
    findings: [],
    gates: [],
    layers: [],
    ...fields,
  }
}

export const times = (length, make) => Array.from({ length }, (_, index) => make(index))

/** A report with `text` in every field that a cluster or a file can fill. */
export function reportQuoting(text) {
  const location = { file: text, line: 1 }
  const quoting = finding({ title: text, message: text, advice: text, evidence: times(7, () => text), location })
  return report({
    findings: times(12, () => ({
      ...quoting,
      blocked: times(10, () => text),
      cause: text,
      log: [text],
      clusters: [text],
    })),
    layers: [layer(text, 'failed', { detail: text }), layer('apps', 'ready', { detail: text })],
    gates: [gate({ key: text, location })],
    changes: [
      change('changed', text, {
        layer: text,
        notRehearsed: text,
        notRendered: text,
        notConfirmed: text,
        notRestarted: [text],
        clusters: [text],
        diff: `@@ ${text} @@\n ${text}\n+${text}`,
        versions: [{ ...image(text, `${text}2`), name: text }],
      }),
    ],
    changesIncomplete: [text],
    imagesNotChecked: [{ image: text, reason: text }],
    clusters: [text, 'other'],
    source: text,
    revision: text,
    supersedes: text,
  })
}

/** A kustomization file with a rollout gate of this age. */
export function gatedFile(ageDays, key = 'example.com/rollout-gate-activated') {
  const day = new Date(Date.now() - ageDays * 86_400_000).toISOString().slice(0, 10)
  return `components:\n  # ${key}: ${day}\n  - ../slow-rollout\n`
}

export const gated = (ageDays) => ({ 'prod/kustomization.yaml': gatedFile(ageDays) })
