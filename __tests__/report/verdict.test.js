import { expect, test } from 'vitest'
import { sentenceOf, verdictOf } from '../../src/report/verdict.ts'
import { finding, layer, report } from './samples.js'

const broken = finding({ title: 'Deployment/web was denied' })
const outage = finding({ class: 'infrastructure', title: 'The webhook stayed down for 5 minutes' })
const overdue = finding({ check: 'gates', class: 'overdue', title: 'A gate is 20 days old' })
const warning = finding({ severity: 'warning' })
const titled = (fields) => finding({ title: 'X', ...fields })
const deployed = { revisionReady: true, revision: `main@sha1:${'a'.repeat(40)}`, layers: [layer('a'), layer('b')] }

test.each([
  ['Not caused by this change: the webhook stayed down for 5 minutes. Queue it again.', [outage]],
  ['Not caused by this change: a gate is 20 days old. Once that is settled, queue it again.', [overdue]],
  ['Not caused by this change: X. Once that is settled, queue it again.', [titled({ alreadyFailing: true })]],
  ['This change did not deploy: Deployment/web was denied.', [broken, warning]],
  ['This change did not deploy: Deployment/web was denied (and 1 more error).', [broken, outage]],
  ['This change did not deploy: X (and 1 more error).', [{ ...broken, alreadyFailing: true }, titled()]],
  ['This change did not fully deploy: X.', [titled({ check: 'prune' })]],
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
    'Deployed: the layer is Ready at main@sha1:aaaaaaaaaaaa, which supersedes this commit.',
    { ...deployed, layers: [layer('a')], supersedes: 'b'.repeat(40) },
  ],
  [
    'Passed: no errors from gates, reconcile, with 1 warning, but not every layer is Ready.',
    { layers: [layer('a', 'failed')], findings: [warning] },
  ],
])('outside a queue: %s', (sentence, fields) => expect(sentenceOf(verdictOf(report(fields), false))).toBe(sentence))
