import { describe, expect, test } from 'vitest'
import { version } from '../../package.json'
import { gated } from '../report/samples.js'
import { runCli } from '../support/action.js'

const GATES = ['--checks', 'gates']

test.each([
  [0, 1, /^PASS Passed: no errors from gates\.$/m],
  [0, 8, /^warning: .*\[gate-expiring\]\n {2}at prod\/kustomization\.yaml:2$/m],
  [1, 20, /^FAIL Not caused by this change: .*20 days/m],
])('it exits %i on a gate of %i days, in plain text', async (exitCode, age, text) => {
  const result = await runCli(GATES, { files: gated(age), env: { FORCE_COLOR: '1' } })
  expect(result).toMatchObject({ exitCode, stdout: expect.stringMatching(text), stderr: '' })
  expect(result.stdout).not.toContain('\x1b')
})

test.each([
  [['--chekcs', 'gates'], 'There is no flag --chekcs'],
  [['--timeout', 'soon'], 'timeout has a bad value'],
  [['explain', '--knid', 'x'], 'There is no flag --knid'],
  [['explain'], 'There is nothing to explain'],
])('%j exits 2 with a complaint on standard error', async (args, complaint) => {
  expect(await runCli(args)).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining(complaint) })
})

test.each([
  [GATES, gated(20), 1, 'overdue'],
  [GATES, {}, 2, 'usage'],
  [['--chekcs'], {}, 2, 'usage'],
])('%j --json prints the report alone', async (args, files, exitCode, failureClass) => {
  expect(await runCli([...args, '--json'], { files })).toMatchObject({ exitCode, report: { failureClass } })
})

test.each([
  [['--version'], `${version}\n`],
  [['--chekcs', '--help'], expect.stringContaining('Exit codes')],
  [['explain', '-h'], expect.stringContaining('--reason')],
])('%j prints and exits 0', async (args, stdout) => expect(await runCli(args)).toMatchObject({ exitCode: 0, stdout }))

describe('explain', () => {
  const TIMEOUT =
    'Service/shop/web dry-run failed (InternalError): Internal error occurred: failed calling webhook "check.example.com": ' +
    'failed to call webhook: Post "https://check.policy.svc:443/": context deadline exceeded\r\n'
  const explain = (stdin, ...args) => runCli(['explain', '--kind', 'kustomization', ...args], { stdin })

  test.each([
    [TIMEOUT, ['--reason', 'ReconciliationFailed'], { class: 'transient', cause: 'webhook-timeout' }],
    ["dependency 'flux-system/infra' is not ready", ['--reason', 'DependencyNotReady'], { class: 'waiting' }],
    ['the moon is full', [], { class: 'real', cause: 'unknown' }],
    ['the moon is full', ['--retry-also', 'moon'], { class: 'transient' }],
  ])('%j with %j', async (message, args, report) => {
    expect(await explain(message, ...args, '--json')).toMatchObject({ exitCode: 0, report })
  })

  test('without --json it gives the class, the cause and the next step', async () => {
    const { stdout } = await explain(TIMEOUT, '--reason', 'ReconciliationFailed')
    expect(stdout).toMatch(/^transient \(webhook-timeout\): .*check\.example\.com.*\nNext: .+\n$/)
  })
})
