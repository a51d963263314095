import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { liveLog } from '../../src/report/live-log.ts'
import { painterFor, renderText, terminalProgress } from '../../src/report/terminal.ts'
import { parseCommands } from '../support/action.js'
import { finding, gate, report, reportQuoting } from './samples.js'

function screen({ isTTY = true, colours = true } = {}) {
  const written = []
  return { written, isTTY, columns: 40, hasColors: () => colours, write: (text) => written.push(text) }
}

describe('the result', () => {
  const failed = report({
    findings: [finding({ evidence: ['no such file'], blocked: ['web'], location: { file: 'a.yaml', line: 2 } })],
    gates: [gate()],
    files: { read: 1, skipped: 0 },
  })

  test.each([[{ isTTY: false }], [{ colours: false }]])('is plain text on %j', (options) => {
    expect(renderText(failed, false, painterFor(screen(options))).split('\n')).toEqual([
      'error: Kustomization/flux-system/apps failed to build [reconcile-failed]',
      '  at a.yaml:2',
      '  Kustomization/flux-system/apps failed at this revision.',
      '  > no such file',
      '  Blocked: web',
      '  Next: Fix the kustomization.',
      '',
      'Gate at clusters/prod/kustomization.yaml:4: on for 3 days, warns from 2026-08-02 (day 7), fails from 2026-08-09 (day 14)',
      '1 file read, 0 skipped',
      'FAIL This change did not deploy: Kustomization/flux-system/apps failed to build.',
      '',
    ])
  })

  test('has colour on a terminal', () => {
    expect(renderText(failed, false, painterFor(screen()))).toContain('\x1b[31merror:\x1b[39m')
  })

  test('passes on no workflow command and no terminal escape', () => {
    const text = renderText(reportQuoting('::error::a\r::error::b ##[error]c \x1b[2J'), false, (_, plain) => plain)
    expect(parseCommands(text)).toEqual([])
    expect(text).not.toContain('\x1b')
  })
})

describe('progress', () => {
  beforeEach(() => {
    vi.useFakeTimers()
    vi.stubEnv('TERM', 'xterm')
  })
  afterEach(() => {
    vi.useRealTimers()
    vi.unstubAllEnvs()
  })
  const awaited = () => [
    { subject: 'web', detail: 'blocked', forMs: 2000 },
    { subject: 'apps', detail: 'running its health checks', forMs: 70_000 },
  ]

  test('in a log is a line a change, and a heartbeat with the longest wait first', () => {
    const lines = []
    const progress = liveLog((line) => lines.push(line))
    progress.awaiting(awaited)
    progress.changed('apps', 'retrying', 'timed out\n::error::x')
    vi.advanceTimersByTime(40_000)
    progress.stop()
    progress.note('too late')
    vi.advanceTimersByTime(60_000)
    expect(lines).toEqual([
      '  0.0s  apps: retrying, timed out ::error::x',
      '   10s  Still waiting for apps (running its health checks, 1m10s), web (blocked, 2.0s)',
      '   40s  Still waiting for apps (running its health checks, 1m10s), web (blocked, 2.0s)',
    ])
  })

  test('on a terminal keeps one status line that fits, and clears it', () => {
    const stream = screen({ colours: false })
    const progress = terminalProgress(stream)
    progress.awaiting(awaited)
    vi.advanceTimersByTime(200)
    progress.changed('apps', 'ready', '')
    progress.stop()
    vi.advanceTimersByTime(60_000)
    expect(stream.written.join('').split('\r\x1b[K')).toEqual([
      '',
      '⠋ Waiting for apps (ru … 0s) and 1 more',
      '  0.2s  apps: ready\n',
      '',
    ])
  })
})
