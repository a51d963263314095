import { expect, test } from 'vitest'
import { kustomizationBaseline } from '../../src/deploy/changes/baseline.ts'
import { eventLogOf } from '../../src/deploy/changes/event-log.ts'
import { fateOf } from '../../src/deploy/changes/removed.ts'
import { fluxObject, NEW, OLD } from '../flux/objects.js'
import { at, event, ms } from '../workloads/objects.js'

const OLDER = 'main@sha1:cccccccc'
const PERIOD = {
  source: 'GitRepository/ns/repo',
  since: ms(0),
  searchFrom: ms(0),
  committedAt: ms(-30),
  includes: (revision) => revision === NEW,
  isParentCommit: (revision) => revision === OLD,
}

/** A cluster that gives this answer for every object. */
const viewOf = (answer = {}) => ({ isPast: () => true, get: () => answer, list: () => ({ value: [] }) })

const pass = (digest, first, last, revision, lastReconciledStatus = 'ReconciliationSucceeded') => ({
  digest,
  firstReconciled: at(first),
  lastReconciled: at(last),
  totalReconciliations: first === last ? 1 : 2,
  lastReconciledStatus,
  metadata: { revision },
})

function layer(history, lastAttemptedRevision = history?.[0].metadata.revision ?? NEW) {
  const ready = {
    type: 'Ready',
    status: 'True',
    observedGeneration: 1,
    lastTransitionTime: history?.[0].lastReconciled,
  }
  const revisions = { lastAttemptedRevision, lastAppliedRevision: lastAttemptedRevision }
  return {
    kind: 'Kustomization',
    metadata: { namespace: 'ns', name: 'apps', generation: 1 },
    spec: { sourceRef: { kind: 'GitRepository', name: 'repo' } },
    status: { history, conditions: [ready], observedGeneration: 1, inventory: { entries: [] }, ...revisions },
  }
}

const baselineOf = (history, before) =>
  kustomizationBaseline({ object: layer(history), firstSeen: before ?? layer(history), seenAt: 0 }, PERIOD, viewOf())

test.each([
  ['the same manifests', [pass('a', -90, 1, NEW)], undefined, false],
  ['those of an earlier change', [pass('b', -60, 1, NEW), pass('a', -90, -70, OLDER)], undefined, false],
  ['no pass of the deploy yet', [pass('a', 1, 1, OLD)], undefined, false],
  ['new manifests', [pass('b', 1, 9, NEW), pass('a', -90, -70, OLDER)], undefined, true],
  ['a new layer', [pass('a', 0, 0, NEW)], undefined, true],
  ['a tie with the arrival', [pass('b', 0, 9, NEW), pass('a', -90, -70, OLDER)], undefined, true],
  ['a revert', [pass('a', -90, 1, NEW), pass('b', -60, -50, OLDER)], undefined, true],
  ['a slow clock', [pass('b', -2, -2, NEW), pass('a', -90, -70, OLDER)], undefined, true],
  ['no history', undefined, undefined, true],
  ['a tie, with the same seen before', [pass('a', 0, 0, NEW)], layer([pass('a', 0, 0, OLD)]), false],
  ['a revert, with another seen before', [pass('a', -90, 1, NEW)], layer([pass('b', -60, -50, OLDER)]), true],
  ['a revert of a pass that had not ended', [pass('a', -90, 1, NEW)], layer([pass('a', -90, -50, OLDER)], OLD), true],
  ['what had failed to apply', [pass('a', 1, 1, NEW)], layer([pass('a', -9, -9, OLD, 'ReconciliationFailed')]), true],
])('the history shows %s', (_name, history, before, isLookedAt) => {
  expect(baselineOf(history, before) !== undefined).toBe(isLookedAt)
})

test('an artifact that was dated anew does not hide the change', () => {
  expect(baselineOf([pass('b', -20, 5, NEW), pass('a', -90, -70, OLD)])).toMatchObject({ since: ms(-30) })
})

const LINE = 'Deployment/shop/web configured'
const said = (message, revision, more) =>
  event('Progressing', message, {
    type: 'Normal',
    metadata: { annotations: revision && { 'kustomize.toolkit.fluxcd.io/revision': revision } },
    ...more,
  })
const ended = (seconds) => said('Reconciliation finished', NEW, { reason: 'ReconciliationSucceeded', seconds })

test.each([
  ['this revision', [said(LINE, NEW, { seconds: 1 }), ended(1)], true, true],
  ['this revision, in a pass whose end was dropped', [said(LINE, NEW, { seconds: 1 })], true, false],
  ['another, in the same second', [said(LINE, OLD, { seconds: 0 })], false, false],
  ['another, repeated since', [said(LINE, OLD, { count: 2, firstTimestamp: at(-60) })], true, false],
  ['an earlier deploy of this revision', [said(LINE, NEW, { seconds: -600 })], false, false],
  ['a later correction of drift', [said(LINE, NEW, { seconds: 600 }), ended(1)], false, true],
  ['only the end of a pass, as the deploy arrived', [ended(0)], false, true],
  ['the same, combined, so that it may be the last pass before', [{ ...ended(0), metadata: {} }], false, false],
  ['only the end of a pass, long after the deploy', [ended(20)], false, false],
  [
    'a combined Event',
    [said(`(combined from similar events): ${LINE}`, undefined, { seconds: 1 }), ended(1)],
    true,
    false,
  ],
])('an Event of %s', (_name, events, isListed, isWhole) => {
  const log = eventLogOf(events, { ...PERIOD, until: ms(30) }, [])
  const object = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web' }
  expect(log).toMatchObject({ lines: isListed ? [{ object, action: 'configured' }] : [], isWhole })
})

const CLAIM = { group: '', kind: 'PersistentVolumeClaim', namespace: 'ns', name: 'data' }
const live = (born, more) => ({ value: { metadata: { name: 'data', creationTimestamp: at(born), ...more } } })
const FORBIDDEN = { refusal: { request: { resource: 'persistentvolumeclaims' } } }

test.each([
  ['is absent', {}, {}, 'deleted by apps'],
  ['is absent, and may never have existed', {}, { existedAt: undefined }, undefined],
  ['is terminating, though adopted', live(-60, { deletionTimestamp: at(1) }), { holder: 'new' }, 'deleted by apps'],
  ['is younger than the deploy', live(1), { holder: 'new' }, 'recreated by new'],
  ['is old, and adopted', live(-60), { holder: 'new' }, 'moved by new'],
  ['is old, whatever an Event says', live(-60), { logged: 'deleted' }, 'left-running by apps'],
  ['may not be read', FORBIDDEN, {}, 'removal-unread by apps'],
  ['may not be read, and was logged', FORBIDDEN, { logged: 'deleted' }, 'deleted by apps, not confirmed'],
])('a claim that left its layer %s', (_name, answer, { holder, ...removal }, wanted) => {
  const apps = fluxObject('Kustomization', 'apps', { spec: { prune: true } })
  const layers = { present: new Map([['Kustomization/ns/apps', apps]]), holdersOf: () => (holder ? [holder] : []) }
  const fate = fateOf({ object: CLAIM, layer: apps, existedAt: ms(-30), ...removal }, layers, ms(0), viewOf(answer))
  const doubt = fate?.notConfirmed ? ', not confirmed' : ''
  expect(fate && `${fate.action ?? fate.reason} by ${fate.layer.split('/').at(-1)}${doubt}`).toBe(wanted)
})
