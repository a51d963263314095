export interface Classification {
  class: 'transient' | 'real' | 'waiting'
  cause: string
  /** A lower-case clause for a headline. */
  summary: string
  advice: string
}

const CAUSES: [string, Classification['class'], RegExp][] = [
  ['admission-denied', 'real', /denied the request/],
  ['admission-policy-denied', 'real', /denied request/],
  ['dependency-not-ready', 'waiting', /^DependencyNotReady/],
  ['progressing', 'waiting', /^Progressing/],
  ['health-check-canceled', 'waiting', /^HealthCheckCanceled/],
  ['health-check-failed', 'real', /^HealthCheckFailed/],
  ['source-not-ready', 'waiting', /^SourceNotReady|artifact not found/],
  ['missing-crd', 'real', /no matches for kind/],
  ['missing-namespace', 'real', /namespaces "[^"]+" not found/],
  ['missing-path', 'real', /path not found/],
  ['webhook-timeout', 'transient', /failed calling webhook.*deadline exceeded/],
  ['webhook-unreachable', 'transient', /failed calling webhook.*(connection refused|no endpoints)/],
]

export function classify(
  failure: { kind: string; reason: string; message: string },
  retryAlso: string[] = [],
): Classification {
  const [cause, found] = CAUSES.find(([, , pattern]) => pattern.test(`${failure.reason} ${failure.message}`)) ?? [
    'unknown',
    'real',
  ]
  const retried = found === 'real' && retryAlso.some((entry) => entry === cause || failure.message.includes(entry))
  return { class: retried ? 'transient' : found, cause, summary: cause, advice: 'Read the message.' }
}
