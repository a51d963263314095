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

test('the log lists deletes first, then new versions', () => {
  expect(changeLines(report({ changes, changesIncomplete: ['Events may not be read.'] }))).toEqual([
    'Changes: 1 deleted, 1 left running, 1 created, 1 changed',
    '  deleted Deployment/shop/old',
    '  left running Deployment/shop/kept',
    '  changed Deployment/shop/web (container app: web:1 → web:2)',
    '  created Deployment/shop/new',
    '  This list may be incomplete: Events may not be read.',
  ])
})

test('so does the summary', () => {
  const rows = summaryOf({ changes }).match(/(?<=\u00a0).*(?= \| `Kustomization\/flux-system\/apps` \|$)/gm)
  expect(rows).toEqual([
    'deleted | `Deployment/shop/old` | ',
    'left running | `Deployment/shop/kept` | ',
    'changed | `Deployment/shop/web` | container `app`: `web:1` → `web:2`',
    'created | `Deployment/shop/new` | ',
  ])
})

const RELEASE = 'HelmRelease/shop/web'
const rendered = (action, kind, name, fields) =>
  change(action, name, { object: { kind, namespace: 'shop', name }, layer: RELEASE, ...fields })
const release = (fields) =>
  change('changed', 'web', { object: { kind: 'HelmRelease', namespace: 'shop', name: 'web' }, ...fields })

test("a release's objects stand under it, and noise is only counted", () => {
  const bump = [
    change('changed', 'other', { replicas: { from: 2, to: 0 } }),
    rendered('changed', 'Service', 'web', { onlyNoise: true }),
    rendered('created', 'PersistentVolumeClaim', 'web'),
    rendered('deleted', 'ConfigMap', 'old'),
    rendered('deleted', 'PersistentVolumeClaim', 'data'),
    release({ versions: [{ of: 'chart', name: 'shop', from: '1.0.0', to: '2.0.0' }] }),
  ]
  const fields = { changes: bump, checks: ['rehearse'] }
  expect(changeLines(report(fields))).toEqual([
    'Changes: 2 would be deleted, 1 would be created, 2 would be changed',
    '  would be changed HelmRelease/shop/web (chart shop: 1.0.0 → 2.0.0)',
    '    would be deleted PersistentVolumeClaim/shop/data',
    '    would be deleted ConfigMap/shop/old',
    '    would be created PersistentVolumeClaim/shop/web',
    '  would be changed Deployment/shop/other (replicas: 2 → 0)',
    '  1 object differs only in version labels, checksums or generated values.',
  ])
  expect(summaryOf(fields)).toMatch(/`HelmRelease\/shop\/web`.*\n.*↳\s`PersistentVolumeClaim\/shop\/data`/)
  expect(summaryOf(fields)).not.toContain('Service/')
})

test("a large release does not push another's delete under the fold", () => {
  const large = times(40, (n) => rendered(n ? 'changed' : 'deleted', 'ConfigMap', `c${n}`))
  const summary = summaryOf({ changes: [release(), ...large, change('deleted', 'old')] })
  expect(summary.split('<details>')[0]).toContain('`Deployment/shop/old`')
})

const diffOf = (lines) => times(lines, (n) => `+line ${n}`).join('\n')

test('differences follow the list, in one fold for each release or layer', () => {
  const diff = '@@ spec @@\n-  a: 1\n+  a: 2'
  const fields = {
    changes: [rendered('changed', 'Service', 'web', { diff }), release({ diff }), change('changed', 'a', { diff })],
  }
  expect(summaryOf(fields).match(/(?<=<summary>).*(?=<\/summary>)/g)).toEqual([
    '<code>HelmRelease/shop/web</code>: 2 objects',
    '<code>Kustomization/flux-system/apps</code>: 1 object',
  ])
  expect(summaryOf(fields)).toContain(`\`Service/shop/web\` changed\n\n\`\`\`diff\n${diff}\n\`\`\``)
  expect(textOf(fields)).toContain('Service/shop/web changed\n  | @@ spec @@\n  | -  a: 1\n  | +  a: 2\n')
})

test('a long difference is cut, says so, and leaves room for the short ones', () => {
  const short = times(30, (n) => change('changed', `short-${n}`, { diff: diffOf(20) }))
  const fields = { changes: [change('changed', 'long', { diff: diffOf(50_000) }), ...short] }
  const comment = summaryOf(fields, 62_000)
  expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(62_000)
  for (const text of [comment, textOf(fields)]) {
    expect(text.match(/\+line 19$/gm)).toHaveLength(31)
    const shown = text.match(/\+line \d+$/gm).length - 30 * 20
    expect(text.match(/\d+ more.* did not fit/g)).toEqual([`${50_000 - shown} more lines did not fit`])
  }
})

const prod = { clusters: ['clusters/prod'] }
const clusters = ['clusters/prod', 'clusters/staging']
const running = (state, old, fresh) => ({
  findings: [finding({ running: state, serving: { old, new: fresh, wanted: 2 } })],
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
  [running('old', 1, 0), /Running now:\S* 1 of 2 old pods\n/],
  [running('both', 1, 1), /Running now:\S* 1 old and 1 new of 2 pods\n/],
  [running('nothing', 0, 0), /Running now:\S* 0 of 2 pods\n/],
  [{ findings: [finding({ log: ['\x1b[31m  DATABASE_URL is not set\x1b[0m'] })] }, / {2}DATABASE_URL is not set\n/],
  [{ changes: [release({ notRendered: 'it calls lookup' })] }, /Not rendered:.*HelmRelease\S+ it calls lookup/s],
  [{ changes: [], imagesNotChecked: [{ image: 'a:1', reason: 'no login' }] }, /Images not checked:.*a:1.?: no login/s],
  [
    { changes: [change('changed', 'a', { notRestarted: ['StatefulSet/shop/db'] })] },
    /shop\/db.? still runs the old one/,
  ],
  [{ changes: [change('changed', 'a', { diff: `+${'x'.repeat(500)}` })] }, /x … x.*Long lines were cut/s],
  [
    { clusters, changes: [change('changed', 'a', prod), change('changed', 'b', { clusters })] },
    /shop\/a.*clusters\/prod.*\n.*shop\/b.*both/,
  ],
  [{ clusters, findings: [finding(prod)] }, /lusters: .?clusters\/prod.?\n/],
  [{ changes: [change('changed', 'a', { onlyNoise: true })] }, /Changes: none to review\s+1 object differs only in/],
  [{ files: { read: 0, skipped: 2 } }, /(?<!read, )2 files skipped/],
])('the summary and the terminal of %j say %s', (fields, pattern) => {
  expect(summaryOf(fields)).toMatch(pattern)
  expect(textOf(fields)).toMatch(pattern)
})

test('what is not confirmed is never called deleted', () => {
  const fields = {
    revisionReady: true,
    changes: [change('deleted', 'a', { notConfirmed: 'the account may not get it' })],
  }
  for (const text of [summaryOf(fields), textOf(fields)]) {
    expect(text).toMatch(/Changes: 1 not confirmed\n.*Not confirmed:.*shop\/a.?: the account may not get it/s)
    expect(text).toContain('Deployed: 1 change not confirmed.')
    expect(text).not.toContain('deleted')
  }
})

test.each(['A is gone.', 'A is gone. Look.', 'A is gone, with its data. Look.'])(
  'a title is not repeated by %j',
  (message) => {
    const fields = { findings: [finding({ severity: 'warning', title: 'A is gone', message })] }
    for (const text of [summaryOf(fields), textOf(fields)]) {
      expect(text.match(/A is gone/g)).toHaveLength(1)
      for (const word of message.match(/\w+/g)) expect(text).toContain(word)
    }
  },
)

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
