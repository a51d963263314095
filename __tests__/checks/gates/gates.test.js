import { describe, expect, test } from 'vitest'
import { judgeGates } from '../../../src/checks/gates/index.ts'
import { findMarkers } from '../../../src/checks/gates/markers.ts'
import { runAction } from '../../support/action.js'

const KEY = 'platform.acme.test/rollout-gate-activated'
const FILE = 'apps/kustomization.yaml'
const NOW = Date.parse('2026-08-15T00:30:00Z')
const DEFAULTS = { gateMarker: 'rollout-gate-activated', gateWarnDays: 7, gateFailDays: 14, gateActive: 'auto' }

const gate = (date, entry = '- cilium/') => `components:\n  # ${KEY}: ${date}\n  ${entry}\n`

describe('the verdict', () => {
  const judge = (texts, settings) => {
    const markers = [texts].flat().map((text, index) => [`${index}`, findMarkers(text, DEFAULTS.gateMarker)])
    return judgeGates(new Map(markers), { ...DEFAULTS, ...settings }, NOW)
  }
  const off = { gateActive: false }
  const on = { gateActive: true }

  test.each([
    ['no gate', 'resources: []', {}, [], false],
    ['day 0', gate('2026-08-15'), {}, [], true],
    ['day 6', gate('2026-08-09'), {}, [], true],
    ['day 7', gate('2026-08-08'), {}, ['gate-expiring warning'], true],
    ['day 13', gate('2026-08-02'), {}, ['gate-expiring warning'], true],
    ['day 14', gate('2026-08-01'), {}, ['gate-overdue overdue'], true],
    [
      'day 2 of a shorter window',
      gate('2026-08-13'),
      { gateWarnDays: 1, gateFailDays: 2 },
      ['gate-overdue overdue'],
      true,
    ],
    ['tomorrow', gate('2026-08-16'), {}, ['gate-future real'], true],
    ['an impossible date', gate('2026-02-30'), {}, ['gate-malformed real'], true],
    ['no date', gate(''), {}, ['gate-malformed real'], true],
    ['an ambiguous date', gate('08/09/2026'), {}, ['gate-malformed real'], true],
    ['no colon', `# ${KEY} 2026-08-15`, {}, ['gate-malformed real'], true],
    ['one key twice', gate('2026-08-15') + gate('2026-08-15'), {}, ['gate-duplicate real'], true],
    [
      'one key as comment and annotation',
      `${gate('2026-08-15')}commonAnnotations:\n  ${KEY}: 2026-08-15`,
      {},
      ['gate-duplicate real'],
      true,
    ],
    [
      'two prefixes',
      `${gate('2026-08-15')}# b.test/rollout-gate-activated: 2026-08-01`,
      {},
      ['gate-overdue overdue'],
      true,
    ],
    ['one key in two files', [gate('2026-08-15'), gate('2026-08-08')], {}, ['gate-expiring warning'], true],
    ['a commented-out entry', gate('2026-01-01', '# - cilium/'), {}, ['gate-stale warning'], false],
    ['an old marker under gate-active: false', gate('2026-01-01'), off, ['gate-stale warning'], false],
    ['no marker under gate-active: false', '', off, [], false],
    ['a marker under gate-active: true', gate('2026-08-15'), on, [], true],
    ['no marker under gate-active: true', '', on, ['gate-marker-missing real'], true],
    [
      'a stale marker under gate-active: true',
      gate('2026-08-15', '# - cilium/'),
      on,
      ['gate-stale warning', 'gate-marker-missing real'],
      true,
    ],
  ])('on %s', (_, texts, settings, expected, gateActive) => {
    const result = judge(texts, settings)
    expect(result.findings.map((finding) => `${finding.code} ${finding.class ?? finding.severity}`)).toEqual(expected)
    expect(result.gateActive).toBe(gateActive)
  })
})

describe('the action', () => {
  const run = (files, { now = NOW, inputs, env } = {}) =>
    runAction({
      files,
      env,
      inputs: { checks: 'gates', ...inputs },
      nodeArgs: ['--import', `data:text/javascript,Date.now=()=>${now}`],
    })

  test('fails an overdue gate at its marker, with its age and the ways out', async () => {
    const { errors, outputs } = await run({ [FILE]: gate('2026-07-26') })
    expect(errors).toMatchObject([{ file: FILE, line: 2 }])
    expect(errors[0].message).toMatch(/20 days.*Finish the rollout or roll it back.*Raising the window.*not a way out/s)
    expect(outputs).toMatchObject({ verdict: 'fail', 'failure-class': 'overdue', 'gate-active': 'true' })
  })

  test('reports a young gate with its deadlines, and no annotation', async () => {
    const { annotations, report, summary } = await run({ [FILE]: gate('2026-08-13') })
    expect(annotations).toEqual([])
    expect(report.gates).toMatchObject([
      { key: KEY, ageDays: 2, warnsOn: '2026-08-20', failsOn: '2026-08-27', state: 'active' },
    ])
    expect(summary).toContain('2026-08-27')
  })

  test.each([
    ['Pacific/Honolulu', '2026-08-15T00:00:00Z', 14],
    ['Pacific/Kiritimati', '2026-08-14T23:59:59Z', 13],
  ])('counts UTC days in %s', async (TZ, time, ageDays) => {
    const { report } = await run({ [FILE]: gate('2026-08-01') }, { now: Date.parse(time), env: { TZ } })
    expect(report.gates).toMatchObject([{ ageDays }])
  })

  test.each([
    ['America/Santiago', '2026-09-06', '2026-09-20'],
    ['Europe/Berlin', '2026-10-20', '2026-11-03'],
  ])('is not moved by a clock change in %s', async (TZ, activated, failsOn) => {
    const { report } = await run({ [FILE]: gate(activated) }, { now: Date.parse(failsOn), env: { TZ } })
    expect(report.gates).toMatchObject([{ activated, failsOn, ageDays: 14 }])
  })

  test('reads every name and encoding of a kustomization file, and no other file', async () => {
    const text = gate('2026-07-26')
    const utf16 = (content) => Buffer.from(content, 'utf16le')
    const files = {
      'a/kustomization.yml': text,
      'b/Kustomization': text,
      'crlf/kustomization.yaml': text.replaceAll('\n', '\r\n'),
      'cr/kustomization.yaml': text.replaceAll('\n', '\r'),
      'bom/kustomization.yaml': `\ufeff${text}`,
      'le/kustomization.yaml': utf16(`\ufeff${text}`),
      'be/kustomization.yaml': utf16(`\ufeff${text}`).swap16(),
      'latin1/kustomization.yaml': Buffer.from(`${text}# café`, 'latin1'),
    }
    const { report } = await run({ ...files, 'values.yaml': text, 'README.md': text })
    const found = report.gates.map(({ location, ageDays }) => `${location.file}:${location.line} ${ageDays}`)
    expect(found).toEqual(
      Object.keys(files)
        .sort()
        .map((file) => `${file}:2 20`),
    )
  })

  test.each([
    ['OPS-123', 'gate-overdue'],
    ['canary', 'gate-stale'],
  ])('looks for a folder to tell whether "# - %s" is a note or an entry', async (word, code) => {
    const { report } = await run({
      [FILE]: gate('2026-07-26', `# - ${word}\n  - cilium/`),
      'apps/canary/kustomization.yaml': 'kind: Component',
    })
    expect(report.findings).toMatchObject([{ code }])
  })

  test('only warns under warn-only', async () => {
    const { errors, warnings, outputs } = await run(
      { [FILE]: gate('2026-07-26') },
      { inputs: { 'warn-only': 'gates' } },
    )
    expect([errors.length, warnings.length, outputs.verdict]).toEqual([0, 1, 'pass'])
  })
})
