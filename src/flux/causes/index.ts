/**
 * The precedence of the causes, and the class of each: the first row that matches an error wins.
 * To add a cause, write its row in the file of its topic, name it here, give it samples in
 * __tests__/flux/failure-samples/, and list it in docs/failure-causes.md.
 */
import { ADMISSION } from './admission.ts'
import { API_SERVER } from './api-server.ts'
import { BUILD } from './build.ts'
import { HELM } from './helm.ts'
import { OBJECTS } from './objects.ts'
import { PROGRESS } from './progress.ts'
import type { CauseClass, Row } from './row.ts'
import { SOURCES } from './sources.ts'

export const ROWS = { ...ADMISSION, ...API_SERVER, ...BUILD, ...HELM, ...OBJECTS, ...PROGRESS, ...SOURCES }

export type Cause = Row & { cause: keyof typeof ROWS | 'unknown'; class: CauseClass }

const rowsOf =
  (causeClass: CauseClass) =>
  (...names: (keyof typeof ROWS)[]): Cause[] =>
    names.map((cause) => ({ ...ROWS[cause], cause, class: causeClass }))
const [real, transient, waiting] = [rowsOf('real'), rowsOf('transient'), rowsOf('waiting')]

/** These causes decide an error's class. A real one is here because its errors may hold transient words too. */
const DECIDING = [
  // Denials come first, since their free text could match any cause. Only the API server's own is transient.
  transient('policy-params-not-synced'),
  real('webhook-no-dry-run', 'admission-denied', 'admission-policy-denied'),

  // Nothing has failed yet, even if the message quotes another object's error.
  waiting('dependency-not-ready', 'health-check-canceled', 'progressing', 'source-not-ready'),

  // These errors quote a chart, a workload or a file. A network fault within the same step is matched first.
  real('helm-render-error', 'helm-wait-timeout', 'health-check-failed'),
  transient('key-service-unreachable'),
  real('decryption'),
  transient('remote-base-unreachable'),
  real('missing-path', 'build-error'),

  // Lasting refusals that can come with a server error or a broken connection, or quote a field's value.
  real('webhook-certificate', 'webhook-service-missing', 'webhook-misconfigured'),
  real('object-too-large', 'pod-security', 'immutable-field', 'invalid-field'),
  real('rbac', 'access-denied', 'cluster-auth', 'missing-source'),

  // A registry's rate limit reads like a refusal, so these precede the lasting faults of a source.
  transient('etcd-unavailable', 'rate-limited'),
  real('source-untrusted', 'source-auth', 'source-not-found', 'source-invalid'),

  // Faults that pass by themselves, the most particular first.
  transient('webhook-5xx', 'webhook-timeout', 'webhook-unreachable', 'artifact-download', 'source-network'),
  transient('write-conflict', 'apiserver-timeout', 'apiserver-unavailable'),
  transient('interrupted', 'status-not-written', 'helm-release-locked'),
]

/** These causes only add a name and advice. Their errors are real anyway, so a new one can't change a class. */
const ADVISING = [
  real('quota-exceeded', 'missing-namespace', 'namespace-not-specified', 'namespace-terminating'),
  real('missing-crd', 'missing-reference', 'storage-full', 'storage-read-only'),
  real('conversion-failed', 'source-bad-request', 'helm-release-missing'),
  // These say which step failed, where the rest of the message did not say why.
  real('helm-test-failed', 'helm-hook-failed', 'ownership-conflict'),
  real('helm-retries-exhausted', 'helm-remediated', 'invalid-expression'),
]

export const UNKNOWN: Cause = {
  cause: 'unknown',
  class: 'real',
  summary: 'the error is of no known kind',
  advice:
    'Read the quoted error and fix what it names. If it is known to pass by itself, add part of it to retry-also.',
  signs: [],
}

export const CAUSES: readonly Cause[] = [...DECIDING.flat(), ...ADVISING.flat(), UNKNOWN]
