import { expect, test } from 'vitest'
import { compareDigests } from '../../src/deploy/changes/digests.ts'
import { changeLogOf, isThrottled } from '../../src/deploy/changes/events.ts'
import { mergeChanges } from '../../src/deploy/changes/merge.ts'
import { fluxObject, NEW, OLD } from '../flux/objects.js'
import { at, event, ms } from '../workloads/objects.js'

const OLDER = 'main@sha1:cccccccc'
const PERIOD = {
  source: 'GitRepository/ns/repo',
  since: ms(0),
  earliest: ms(0),
  until: Infinity,
  committedAt: ms(-30),
  includes: (revision) => revision === NEW,
  follows: (revision) => revision === OLD,
}

const pass = (digest, first, last, revision, lastReconciledStatus = 'ReconciliationSucceeded') => ({
  digest,
  firstReconciled: at(first),
  lastReconciled: at(last),
  totalReconciliations: first === last ? 1 : 2,
  lastReconciledStatus,
  metadata: { revision },
})
const layer = (history) =>
  fluxObject('Kustomization', 'apps', {
    spec: { sourceRef: { kind: 'GitRepository', name: 'repo' } },
    status: { history },
  })

test.each([
  ['the same manifests', [pass('a', -90, 1, NEW)], undefined, 'no'],
  ['those of an earlier change', [pass('b', -60, 1, NEW), pass('a', -90, -70, OLDER)], undefined, 'no'],
  ['new manifests', [pass('b', 1, 9, NEW), pass('a', -90, -70, OLDER)], undefined, 'yes'],
  ['a new layer', [pass('a', 0, 0, NEW)], undefined, 'yes'],
  ['a tie with the arrival', [pass('b', 0, 9, NEW), pass('a', -90, -70, OLDER)], undefined, 'maybe'],
  ['a tie, after the parent commit', [pass('b', 0, 9, NEW), pass('a', -90, -70, OLD)], undefined, 'yes'],
  ['a revert of the parent commit', [pass('a', -90, 1, NEW), pass('b', -60, -50, OLD)], undefined, 'yes'],
  ['a revert at some time', [pass('a', -90, 1, NEW), pass('b', -60, -50, OLDER)], undefined, 'maybe'],
  ['a slow clock', [pass('b', -2, -2, NEW), pass('a', -90, -70, OLDER)], undefined, 'yes'],
  ['no history', undefined, undefined, 'maybe'],
  ['a tie, with the same seen before', [pass('a', 0, 0, NEW)], [pass('a', 0, 0, OLD)], 'no'],
  ['a revert, with another seen before', [pass('a', -90, 1, NEW)], [pass('b', -60, -50, OLDER)], 'yes'],
  ['what had failed to apply', [pass('a', 1, 1, NEW)], [pass('a', -9, -9, OLD, 'ReconciliationFailed')], 'maybe'],
])('the history shows %s', (_name, history, before, wanted) => {
  expect(compareDigests(layer(history), before && layer(before), PERIOD).changed).toBe(wanted)
})

test('an artifact that was dated anew does not hide the change', () => {
  const history = [pass('b', -20, 5, NEW), pass('a', -90, -70, OLD)]
  expect(compareDigests(layer(history), undefined, PERIOD)).toMatchObject({ changed: 'yes', since: ms(-30) })
})

const LINE = 'Deployment/shop/web configured'
const said = (message, revision, more) =>
  event('Progressing', message, {
    type: 'Normal',
    metadata: { annotations: revision && { 'kustomize.toolkit.fluxcd.io/revision': revision } },
    ...more,
  })
const ENDED = said('Reconciliation finished', NEW, { reason: 'ReconciliationSucceeded' })

test.each([
  ['left no Event', -60, -200, true],
  ['left an Event', -60, -60, false],
  ['left an Event in the second before', -60, -61, false],
  ['is too old to tell', -400, -900, false],
])('throttling, where the pass before %s', (_name, ended, seconds, expected) => {
  const history = [pass('b', 0, 0, NEW), pass('a', -999, ended, OLD)]
  expect(isThrottled([said('Reconciliation finished', OLD, { seconds })], layer(history), ms(0))).toBe(expected)
})

test.each([
  ['this revision', [said(LINE, NEW), ENDED], 'proven', true],
  ['another, in the same second', [said(LINE, OLD, { seconds: 0 })], 'no', false],
  ['another, repeated since', [said(LINE, OLD, { count: 2, firstTimestamp: at(-60) })], 'likely', false],
  ['another, repeated in the second of arrival', [said(LINE, OLD, { count: 2, seconds: 0 })], 'likely', false],
  [
    'another, repeated then, in a pass that has ended',
    [said(LINE, OLD, { count: 2, seconds: 0 }), ENDED],
    'likely',
    true,
  ],
  ['an earlier deploy of this revision', [said(LINE, NEW, { seconds: -600 })], 'no', false],
  ['a later correction of drift', [said(LINE, NEW, { seconds: 600 }), ENDED], 'no', true],
  ['a merged Event', [said(`(combined from similar events): ${LINE}`)], 'likely', false],
  [
    'a merged Event that was overwritten',
    [said('(combined from similar events): Health check passed'), ENDED],
    'no',
    false,
  ],
])('an Event of %s', (_name, events, applied, hasEnded) => {
  const log = changeLogOf(events, { ...PERIOD, until: ms(5) })
  expect([log.applied, log.hasEnded, log.deeds.has('Deployment/shop/web')]).toEqual([
    applied,
    hasEnded,
    applied !== 'no',
  ])
})

test.each([
  ['in the second of arrival', { seconds: 0 }, true],
  ['long before', { seconds: -60 }, false],
  ['repeated, so that it may be of this deploy', { seconds: 0, count: 2 }, false],
])("another revision's Event %s", (_name, more, isForeign) => {
  expect(changeLogOf([said(LINE, OLD, more)], PERIOD).foreign.has('Deployment/shop/web')).toBe(isForeign)
})

const CLAIM = { group: '', kind: 'PersistentVolumeClaim', namespace: 'ns', name: 'data' }
const by = (layer, action, unconfirmed) => ({ action, layer, object: CLAIM, unconfirmed })

test.each([
  [[by('old', 'deleted'), by('new', 'created')], 'recreated by new'],
  [[by('old', 'left-running'), by('new', 'changed')], 'moved by new'],
  [[by('old', 'deleted', true), by('new', 'changed')], 'moved by new'],
  [[by('old', 'deleted'), by('new', 'changed')], 'deleted by old'],
  [[by('old', 'left-running')], 'left-running by old'],
])('two layers and one claim: %j', (changes, wanted) => {
  expect(mergeChanges(changes, new Map()).map(({ action, layer }) => `${action} by ${layer}`)).toEqual([wanted])
})

test('what a layer that is not judged has adopted is not left running', () => {
  const adopter = { status: { inventory: { entries: [{ id: 'ns_data__PersistentVolumeClaim' }] } } }
  expect(mergeChanges([by('old', 'left-running')], new Map([['other', adopter]]))).toMatchObject([{ action: 'moved' }])
})
