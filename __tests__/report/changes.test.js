import { expect, test } from 'vitest'
import { changeLines, versionText } from '../../src/report/changes.ts'
import { renderSummary } from '../../src/report/summary/index.ts'
import { renderText } from '../../src/report/terminal.ts'
import { change, finding, image, report, times } from './samples.js'

const summaryOf = (fields, limit) => renderSummary(report(fields), false, limit).markdown
const textOf = (fields) => renderText(report(fields), false, (_, text) => text)

const changes = [
  change('changed', 'web', { versions: [image('web:1', 'web:2')] }),
  change('created', 'new'),
  change('left-running', 'kept'),
  change('deleted', 'old'),
]

test.each([
  [image('web:1', 'web:2'), 'container app: web:1 → web:2'],
  [image(undefined, 'web:2'), 'container app: web:2'],
  [image('web:2', 'web:2'), 'container app: web:2'],
  [image('web:1'), 'container app: was web:1'],
  [image(undefined, `web@sha256:${'0123456789abcdef'.repeat(4)}`), 'container app: web@sha256:0123456789ab'],
  [{ of: 'chart', name: 'podinfo', from: '6.0.0', to: '6.1.0' }, 'chart podinfo: 6.0.0 → 6.1.0'],
])('%j reads %s', (version, text) => expect(versionText(version)).toBe(text))

test('the log lists deletes first', () => {
  expect(changeLines(report({ changes, changesIncomplete: ['Events may not be read.'] }))).toEqual([
    'Changes: 1 deleted, 1 left running, 1 created, 1 changed',
    '  deleted Deployment/shop/old',
    '  left running Deployment/shop/kept',
    '  created Deployment/shop/new',
    '  changed Deployment/shop/web (container app: web:1 → web:2)',
    '  This list may be incomplete: Events may not be read.',
  ])
})

test('so does the summary', () => {
  const rows = summaryOf({ changes }).match(/(?<=\u00a0).*(?= \| `Kustomization\/flux-system\/apps` \|$)/gm)
  expect(rows).toEqual([
    'deleted | `Deployment/shop/old` | ',
    'left running | `Deployment/shop/kept` | ',
    'created | `Deployment/shop/new` | ',
    'changed | `Deployment/shop/web` | container `app`: `web:1` → `web:2`',
  ])
})

const untried = ['a', 'b'].map((name) => change('created', name, { notRehearsed: 'Its namespace is new.' }))

test.each([
  [{ changes: [] }, /Changes: nothing changed\n/],
  [{ changes: [], checks: ['rehearse'] }, /Changes: nothing would change\n/],
  [{ changes: [], changesIncomplete: ['No Events.'] }, /Changes: no change was seen\n.*may be incomplete:.*No Events/s],
  [
    { changes: untried, checks: ['rehearse'] },
    /2 would be created.*Not rehearsed:.*shop\/a.*shop\/b.?: Its namespace/s,
  ],
  [{ findings: [finding(), finding({ running: 'rollback' })] }, /Running now:\S* the old version, after a rollback/],
  [{ files: { read: 0, skipped: 2 } }, /(?<!read, )2 files skipped/],
])('the summary and the terminal of %j say %s', (fields, pattern) => {
  expect(summaryOf(fields)).toMatch(pattern)
  expect(textOf(fields)).toMatch(pattern)
})

test('neither speaks of changes that no check looked for, or of files when it read none', () => {
  const fields = { files: { read: 0, skipped: 0 } }
  expect(summaryOf(fields) + textOf(fields)).not.toMatch(/change|file/i)
})

test('of 10,000 changes the one delete is shown, and the rest are counted', () => {
  const many = [...times(9999, (n) => change('created', `app-${n}`)), change('deleted', 'old')]
  const comment = summaryOf({ changes: many }, 62_000)
  const shown = comment.match(/\| `Deployment/g).length
  expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(62_000)
  expect(comment.split('<details>')[0]).toContain('deleted | `Deployment/shop/old`')
  expect(comment).toContain(`${10_000 - shown} more did not fit`)
  const lines = changeLines(report({ changes: many }))
  expect([lines[1], lines.at(-1)]).toEqual([
    '  deleted Deployment/shop/old',
    '  and 9950 more, which the JSON report lists',
  ])
})
