import { expect, test } from 'vitest'
import { attempted, chartIdOf, hasRetriesLeft, missedPinnedVersion } from '../../src/flux/release.ts'
import { fluxObject } from './objects.js'

const release = (state) => fluxObject('HelmRelease', 'app', state)

test.each([
  [{ chartRef: { kind: 'OCIRepository', name: 'chart' } }, 'OCIRepository/ns/chart'],
  [
    { chart: { spec: { sourceRef: { kind: 'HelmRepository', namespace: 'repos', name: 'r' } } } },
    'HelmChart/repos/ns-app',
  ],
])('the chart of %j', (spec, id) => {
  expect(chartIdOf(release({ spec }))).toBe(id)
})

test.each([
  [{ lastAttemptedRevision: '1.0.0' }, '1.0.0', true],
  [{ lastAttemptedRevision: '1.0.0' }, '1.1.0', false],
  [{ lastAttemptedRevision: '1.0.0+aa', lastAttemptedRevisionDigest: 'sha256:aa' }, '1.0.0@sha256:aa', true],
  [{ lastAttemptedRevision: '1.0.0+aa', lastAttemptedRevisionDigest: 'sha256:aa' }, '1.0.0@sha256:bb', false],
  [{ lastAttemptedRevision: '1.0.0' }, '1.0.0@sha256:aa', undefined],
])('%j attempted %s: %s', (status, revision, expected) => {
  expect(attempted(release({ status }), { revision })).toBe(expected)
})

const retries = (number) => ({ remediation: { retries: number } })
const upgrading = { Reconciling: ['True', 'Progressing', "Running 'upgrade' action"] }

test.each([
  ['none by default', {}, { upgradeFailures: 1, failures: 1 }, false],
  ['one of two spent', { upgrade: retries(2) }, { upgradeFailures: 2, failures: 2 }, true],
  ['all spent', { upgrade: retries(2) }, { upgradeFailures: 3, failures: 3 }, false],
  [
    'counts that may be of an earlier spec',
    { upgrade: retries(2) },
    { upgradeFailures: 3, failures: 3 },
    true,
    upgrading,
  ],
  ['unlimited', { upgrade: retries(-1) }, { upgradeFailures: 1, failures: 1 }, false],
  ['on a timer', { upgrade: { ...retries(2), strategy: { name: 'RetryOnFailure' } } }, {}, false],
  ["the upgrade's, during an install", { upgrade: retries(2) }, { lastAttemptedReleaseAction: 'install' }, false],
  [
    'a first upgrade, whose status still says install',
    { upgrade: retries(2) },
    { lastAttemptedReleaseAction: 'install' },
    true,
    { Released: ['False', 'UpgradeFailed'] },
  ],
  ['failures that spend none', { upgrade: retries(2) }, { failures: 3 }, false, upgrading],
])('retries: %s', (_name, spec, status, expected, conditions = {}) => {
  expect(hasRetriesLeft(release({ spec, status, conditions }))).toBe(expected)
})

test.each([
  ['2.0.0', '1.0.0', true],
  ['2.0.0-rc.2', '2.0.0-rc.1', true],
  ['2.0.0', '2.0.0', false],
  ['2.0.0', 'v2.0.0', false],
  ['v2.0.0', '2.0.0+3', false],
  ['2.x', '1.0.0', false],
  ['>=1.0.0', '2.0.0', false],
  [undefined, '1.0.0', false],
  ['2.0.0', undefined, false],
  ['2.0.0', '1.0.0', false, { kind: 'GitRepository' }],
  ['2.0.0', '1.0.0', false, { generation: 3 }],
])(
  'version %s with %s taken was missed: %s %j',
  (version, taken, missed, { kind = 'HelmRepository', generation = 2 } = {}) => {
    const spec = { chart: { spec: { version, sourceRef: { kind } } } }
    const status = { lastAttemptedGeneration: 2, lastAttemptedRevision: taken }
    expect(missedPinnedVersion({ metadata: { generation }, spec, status })).toBe(missed)
  },
)
