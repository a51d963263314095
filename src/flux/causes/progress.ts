/** Passes that are still waiting, were interrupted, or failed their health check. */
import { unhealthyObjects } from '../failure-message.ts'
import type { Row, Variant } from './row.ts'
import {
  CANCELED,
  DISCONNECTED,
  NETWORK_TIMEOUT,
  NEW_RECONCILIATION,
  SERVER_ERROR,
  STATUS_WRITE,
  UNHEALTHY,
} from './wordings.ts'

const DELETED: Variant = {
  when({ text }) {
    const awaited = unhealthyObjects(text)
    return awaited.length > 0 && awaited.every(({ status }) => ['NotFound', 'Terminating'].includes(status))
  },
  summary: 'an object that the health check waits for was deleted, or never made',
  advice:
    'Find what deleted it: a layer that is renamed or removed deletes what it held. If it was never made, correct spec.healthChecks.',
}

const STALLED: Variant = {
  when: ({ words }) => /failed early due to stalled resources|exceeded its progress deadline/.test(words),
  advice: 'Run `kubectl describe` on the objects named, and on their pods, to see why they stalled.',
}

/** A longer timeout helps neither an object that is gone nor one that has stalled. */
export const NOT_ONLY_SLOW = [DELETED, STALLED]

export const PROGRESS = {
  'dependency-not-ready': {
    summary: 'a dependency is not ready',
    advice: 'Look at the dependency: this object goes ahead once that one is Ready at the same revision.',
    signs: [
      { reason: ['DependencyNotReady'] },
      { says: [/^dependency _ (?:is not ready|revision is not up to date)/] },
    ],
  },
  'health-check-canceled': {
    summary: 'a new pass interrupted the health check',
    advice: 'The next pass decides. If it keeps happening, find what keeps requesting reconciles.',
    signs: [
      { stalled: false, reason: ['HealthCheckCanceled'] },
      { stalled: false, says: [NEW_RECONCILIATION] },
      // Flux 2.7 has no reason of its own for this.
      { during: ['health'], says: [CANCELED, /New revision detected/], unless: [UNHEALTHY] },
    ],
  },
  progressing: {
    summary: 'a pass is still running',
    advice: "Raise timeout if the pass needs longer. If it never ends, read the controller's log.",
    signs: [
      { reason: ['Progressing', 'NewRevision', 'NewGeneration', 'NewChart', 'AwaitingTests'], unless: [STATUS_WRITE] },
      {
        says: [
          /^(?:reconciliation in progress|running (?:health checks|_ action)|fulfilling prerequisites)[^:]*$/i,
          /^(?:(?:Fetching|Building) manifests|Detecting drift) for revision|^(?:building artifact|processing object)/,
          /^Helm release _ with chart _ is awaiting tests/,
        ],
      },
    ],
  },
  'source-not-ready': {
    summary: 'the source has no artifact yet',
    advice: "Look at the source's own status: this object goes ahead once the source has an artifact.",
    signs: [
      {
        says: [
          /^\w+ (?:_ )?is not ready\.?$|^Source [a-z ,:]{0,16}artifact not found/i,
          /is not ready: (?:latest generation of|(?:does not have an|no|building) artifact|reconciliation in progress)/,
          /no artifact available for|source _ is not ready$|: HelmChart\.source\S{0,20} _ not found/,
        ],
      },
    ],
  },
  'health-check-failed': {
    summary: 'the health check failed',
    advice:
      "Run `kubectl describe` on the objects named, and on their pods. If they are only slow, raise the Kustomization's spec.timeout.",
    signs: [
      { during: ['apply', 'health', 'webhook'], says: [UNHEALTHY, /status: _/] },
      // A check that could not reach the API server is left to the transient causes.
      { during: ['health'], unless: [STATUS_WRITE, ...DISCONNECTED, ...SERVER_ERROR, NETWORK_TIMEOUT, /etcdserver: /] },
    ],
    variants: NOT_ONLY_SLOW,
  },
  interrupted: {
    summary: 'the pass was interrupted',
    advice:
      'Find what keeps requesting reconciles, or restarting the controller, such as a lack of memory. Then run the deploy again.',
    signs: [
      { says: [CANCELED] },
      // helm-controller counts a cancelled wait as a failed attempt. If that was the last, no pass follows unasked.
      { stalled: true, reason: ['HealthCheckCanceled'] },
      { stalled: true, says: [NEW_RECONCILIATION] },
    ],
  },
  'status-not-written': {
    summary: 'Flux could not write its own status',
    advice: "Check the health of the API server and read kustomize-controller's log, then run the deploy again.",
    signs: [{ says: [STATUS_WRITE] }],
  },
  'invalid-expression': {
    summary: 'a CEL expression is invalid',
    advice: 'Correct the expression in healthCheckExprs or readyExpr.',
    signs: [{ reason: ['InvalidCELExpression'] }, { says: [/failed to parse the CEL expression/] }],
  },
} satisfies Record<string, Row>
