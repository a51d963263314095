import { expect, test } from 'vitest'
import { sentenceOf, verdictOf } from '../../src/report/verdict.ts'
import { change, finding, image, layer, report } from './samples.js'

const broken = finding({ title: 'Deployment/web was denied' })
const outage = finding({ class: 'infrastructure', title: 'The webhook stayed down for 5 minutes' })
const overdue = finding({ check: 'gates', class: 'overdue', title: 'A gate is 20 days old' })
const warning = finding({ severity: 'warning' })
const titled = (fields) => finding({ title: 'X', ...fields })
const web = change('changed', 'web').object
const deployed = { revisionReady: true, revision: `main@sha1:${'a'.repeat(40)}`, layers: [layer('a'), layer('b')] }

test.each([
  ['Not caused by this change: the webhook stayed down for 5 minutes. Queue it again.', [outage]],
  ['Not caused by this change: a gate is 20 days old. Once that is settled, queue it again.', [overdue]],
  ['Not caused by this change: X. Once that is settled, queue it again.', [titled({ alreadyFailing: true })]],
  ['This change did not deploy: Deployment/web was denied.', [broken, warning]],
  ['This change did not deploy: Deployment/web was denied (and 1 more error).', [broken, outage]],
  ['This change did not deploy: X (and 1 more error).', [{ ...broken, alreadyFailing: true }, titled()]],
  ['This change did not fully deploy: X.', [titled({ check: 'prune' })]],
  ['This change did not roll out: X.', [titled({ check: 'rollout' })]],
  ['This change did not roll out: X. Running now: the old version.', [titled({ check: 'rollout', running: 'old' })]],
  ['This change did not deploy: X. Running now: no version at all.', [titled({ running: 'nothing' })]],
  ['This change is live, but failing: X. Running now: the new version.', [titled({ running: 'new' })]],
  [
    'This change was rolled back: X. Running now: the old version, after a rollback.',
    [titled({ running: 'rollback' })],
  ],
  [
    'This change is only partly live: X (and 1 more error). Running now in Deployment/shop/web: some of the old version and some of the new.',
    [titled({ check: 'rollout', running: 'both', object: web }), broken],
  ],
  [
    'Not caused by this change: X. Running now: the old version. Queue it again.',
    [titled({ class: 'infrastructure', running: 'old' })],
  ],
  ['This change is not safe to merge: X.', [titled({ check: 'rehearse' })]],
  ['This needs a fix: X.', [titled({ check: 'labels' })]],
  ['No verdict in time: X (and 1 more error).', [overdue, titled({ class: 'timeout' })]],
  ['This revision was never judged: X.', [titled({ class: 'wrong-revision' })]],
  ["The gate's set-up needs a fix: X.", [titled({ class: 'usage' })]],
  ['Stopped before a verdict: X.', [titled({ check: 'run', code: 'interrupted', class: 'timeout' })]],
  ['No verdict: X.', [titled({ check: 'run', code: 'internal-error', class: 'infrastructure' })]],
])('%s', (sentence, findings) => expect(sentenceOf(verdictOf(report({ findings }), true))).toBe(sentence))

test.each([
  ['Not caused by this change: the webhook stayed down for 5 minutes. Run it again.', { findings: [outage] }],
  ['Passed: no errors from gates, reconcile.', {}],
  ['Deployed: all 2 layers are Ready at main@sha1:aaaaaaaaaaaa.', deployed],
  [
    'Deployed: all 2 layers are Ready at main@sha1:aaaaaaaaaaaa after 1 retry, with 1 warning.',
    { ...deployed, retries: 1, findings: [warning] },
  ],
  [
    "Superseded: a later commit was judged in this one's place. That commit passed: the layer is Ready at main@sha1:aaaaaaaaaaaa.",
    { ...deployed, layers: [layer('a')], supersedes: 'b'.repeat(40) },
  ],
  [
    "Superseded: a later commit was judged in this one's place. That commit did not deploy: X.",
    { findings: [titled()], supersedes: 'b'.repeat(40) },
  ],
  [
    'Passed: no errors from gates, reconcile, with 1 warning. Running now in Deployment/shop/web: the old version.',
    { ...deployed, findings: [{ ...warning, check: 'rollout', running: 'old', object: web }] },
  ],
  [
    'Passed: no errors from gates, reconcile, with 1 warning, but not every layer is Ready.',
    { layers: [layer('a', 'failed')], findings: [warning] },
  ],
])('outside a queue: %s', (sentence, fields) => expect(sentenceOf(verdictOf(report(fields), false))).toBe(sentence))

const bump = change('changed', 'web', { versions: [image('web:1', 'web:2')] })
const mixed = [
  change('moved', 'a'),
  bump,
  change('deleted', 'old'),
  change('deleted', 'older'),
  change('created', 'new'),
]

test.each([
  ['nothing changed', { changes: [] }],
  ['no change was seen (the list may be incomplete)', { changes: [], changesIncomplete: ['Events are forbidden.'] }],
  [
    'changed Deployment/shop/web (container app: web:1 → web:2) and 1 more',
    { changes: [change('changed', 'a'), bump] },
  ],
  ['deleted Deployment/shop/web', { changes: [change('deleted', 'web', { versions: [image('web:1')] })] }],
  [
    'deleted Deployment/shop/old and 1 more, created Deployment/shop/new, changed Deployment/shop/web (container app: web:1 → web:2), moved 1 object',
    { changes: mixed },
  ],
])('a deploy says: %s', (gist, fields) => {
  expect(sentenceOf(verdictOf(report({ ...deployed, ...fields }), false))).toBe(
    `Deployed: ${gist}. All 2 layers are Ready at main@sha1:aaaaaaaaaaaa.`,
  )
})

test.each([
  ['Rehearsed: nothing would change. No errors from rehearse.', []],
  [
    'Rehearsed: would delete Deployment/shop/old, create Deployment/shop/new. No errors from rehearse; 1 object was not rehearsed.',
    [change('created', 'new', { notRehearsed: 'Its namespace is new.' }), change('deleted', 'old')],
  ],
])('%s', (sentence, changes) => {
  expect(sentenceOf(verdictOf(report({ checks: ['rehearse'], changes }), false))).toBe(sentence)
})

const unrendered = (name) =>
  change('changed', name, { object: { kind: 'HelmRelease', namespace: 'shop', name }, notRendered: 'it calls lookup' })
const unchecked = [{ image: 'web:2', reason: 'its registry did not answer' }]

test.each([
  [
    'Rehearsed in part: 2 releases were not rendered. Would change HelmRelease/shop/a and 1 more. No errors from rehearse.',
    { checks: ['rehearse'], changes: [unrendered('a'), unrendered('b')] },
  ],
  [
    'Rehearsed: would change Deployment/shop/web (container app: web:1 → web:2). No errors from rehearse; 1 image was not checked.',
    { checks: ['rehearse'], changes: [bump], imagesNotChecked: unchecked },
  ],
  [
    'Rendered: would change Deployment/shop/web (replicas: 2 → unset). No errors from render. No cluster was asked.',
    { changes: [change('changed', 'web', { replicas: { from: 2 } })] },
  ],
  [
    'Rendered: would change only version labels, checksums or generated values, in 1 object. No errors from render. No cluster was asked.',
    { changes: [change('changed', 'web', { onlyNoise: true })] },
  ],
  [
    'Rendered in part: 1 release was not rendered. Would change HelmRelease/shop/a. No errors from render. No cluster was asked.',
    { changes: [unrendered('a')] },
  ],
  ['This change is not safe to merge: X. No cluster was asked.', { findings: [titled({ check: 'render' })] }],
  ['Passed: no errors from render, with 1 warning. No cluster was asked.', { findings: [warning] }],
])('%s', (sentence, fields) => {
  expect(sentenceOf(verdictOf(report({ checks: ['render'], ...fields }), false))).toBe(sentence)
})
