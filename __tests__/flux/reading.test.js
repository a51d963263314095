import { describe, expect, test } from 'vitest'
import { read } from '../../src/flux/reading.ts'
import { blocked, failedAt, fluxObject, NEW, OLD, readyAt, runningAt } from './objects.js'

const withStatus = (state, status) => ({ ...state, status: { ...state.status, ...status } })
const summary = ({ failure, detail: _detail, ...rest }) => ({ ...rest, ...(failure && { reason: failure.reason }) })
const failing = (reason, revision, applied) => ({ phase: 'failed', reason, revision, applied })

describe('a Kustomization', () => {
  const oldSpec = { Ready: ['True', 'ReconciliationSucceeded', `Applied revision: ${NEW}`, { observedGeneration: 1 }] }
  test.each([
    ['just created', { status: { observedGeneration: -1 } }, { phase: 'unseen' }],
    ['Ready', readyAt(NEW), { phase: 'ready', revision: NEW, applied: true }],
    [
      'Ready for an earlier spec',
      { ...readyAt(NEW), conditions: oldSpec, metadata: { generation: 2 } },
      { phase: 'unseen' },
    ],
    [
      'with only its conditions written',
      withStatus(readyAt(NEW), { lastAppliedRevision: OLD }),
      { phase: 'running', revision: NEW },
    ],
    ['applying', runningAt(NEW), { phase: 'running', revision: NEW }],
    ['checking health', runningAt(NEW, 'Running health checks'), { phase: 'running', revision: NEW, applied: true }],
    ['blocked', blocked, { phase: 'blocked' }],
    [
      'with a missing path, which leaves lastAttemptedRevision behind',
      withStatus(failedAt(NEW, 'ArtifactFailed', 'kustomization path not found: stat x', 'Fetching manifests'), {
        lastAttemptedRevision: OLD,
      }),
      failing('ArtifactFailed', NEW),
    ],
    [
      "without a source, beside an earlier pass's progress",
      failedAt(NEW, 'ArtifactFailed', 'GitRepository.source.toolkit.fluxcd.io "x" not found', 'Fetching manifests'),
      failing('ArtifactFailed'),
    ],
    [
      'failed, with the revision in its status alone',
      {
        conditions: { Ready: ['False', 'BuildFailed'] },
        status: { lastAttemptedRevision: NEW, observedGeneration: -1 },
      },
      failing('BuildFailed', NEW, false),
    ],
    [
      'stalled, which says nothing of a revision',
      {
        conditions: { Ready: ['False', 'AccessDenied'], Stalled: ['True', 'AccessDenied'] },
        status: { lastAttemptedRevision: NEW },
      },
      failing('AccessDenied'),
    ],
    [
      'unhealthy',
      failedAt(NEW, 'HealthCheckFailed', 'timeout', 'Running health checks'),
      failing('HealthCheckFailed', NEW, true),
    ],
  ])('%s', (_name, state, expected) => {
    expect(summary(read(fluxObject('Kustomization', 'a', state)))).toEqual(expected)
  })
})

describe('a HelmRelease', () => {
  const succeeded = ['True', 'UpgradeSucceeded']
  const rolledBack = ['False', 'RollbackSucceeded']
  const progressing = (message) => ['True', 'Progressing', message]
  test.each([
    ['Ready', { Ready: succeeded }, { phase: 'ready' }],
    [
      'with its old Ready during a pass',
      { Ready: succeeded, Reconciling: progressing('Fulfilling prerequisites') },
      { phase: 'running' },
    ],
    [
      'rolled back',
      { Ready: rolledBack, Released: ['False', 'UpgradeFailed'] },
      { phase: 'failed', reason: 'UpgradeFailed', busy: false },
    ],
    [
      'rolled back after a test',
      { Ready: rolledBack, Released: succeeded, TestSuccess: ['False', 'TestFailed'] },
      { phase: 'failed', reason: 'TestFailed', busy: false },
    ],
    [
      'rolling back',
      { Ready: ['False', 'UpgradeFailed'], Reconciling: progressing("Running 'rollback' action") },
      { phase: 'failed', reason: 'UpgradeFailed', busy: true },
    ],
    [
      'after an early exit, which leaves Reconciling on',
      {
        Ready: ['False', 'ValuesError'],
        Released: ['False', 'UpgradeFailed'],
        Reconciling: progressing('Fulfilling prerequisites'),
      },
      { phase: 'failed', reason: 'ValuesError' },
    ],
  ])('%s', (_name, conditions, expected) => {
    expect(summary(read(fluxObject('HelmRelease', 'a', { conditions })))).toEqual(expected)
  })

  test.each([
    ['UpgradeFailed', 'unseen'],
    ['HealthCheckCanceled', 'unseen'],
    ['SourceNotReady', 'failed'],
  ])('%s with no attempt at the present spec is %s', (reason, phase) => {
    const conditions = { Ready: ['False', reason], Stalled: ['True'] }
    const state = { conditions, metadata: { generation: 2 }, status: { lastAttemptedGeneration: 1 } }
    expect(read(fluxObject('HelmRelease', 'a', state)).phase).toBe(phase)
  })
})

test.each([
  ['Ready', { conditions: { Ready: ['True'] } }, 'ready'],
  ['fetching', { conditions: { Ready: ['True'], Reconciling: ['True', 'Progressing'] } }, 'running'],
  ['failing', { conditions: { Ready: ['False'], Reconciling: ['True', 'ProgressingWithRetry'] } }, 'failed'],
  [
    'half-written',
    { conditions: { Ready: ['True'] }, metadata: { generation: 2 }, status: { observedGeneration: 1 } },
    'unseen',
  ],
])('a source that is %s', (_name, state, phase) => {
  expect(read(fluxObject('GitRepository', 'a', state)).phase).toBe(phase)
})
