import assert from 'node:assert/strict'
import { conform } from '../../report/conform.js'

const REQUEST_ANNOTATIONS = /^reconcile\.fluxcd\.io\/(requestedAt|resetAt)$/

/** A finding with this code (or one of these), whose annotation has all of these texts or patterns. */
export const finding = (code, ...says) => ({ codes: [code].flat(), says })

/** `retries` is a number or `[least, most]`. Findings that are not listed must not be there, unless the list is `'any'`. */
export const passes = (fields) => ({ verdict: 'pass', class: 'none', errors: [], ready: true, retries: 0, ...fields })

export const fails = (failureClass, errors, fields) => ({
  verdict: 'fail',
  class: failureClass,
  errors: [errors].flat(),
  ready: false,
  retries: 0,
  ...fields,
})

const has = (text, part) => (typeof part === 'string' ? text.includes(part) : part.test(text))

function checkFindings(run, severity, wanted = []) {
  if (wanted === 'any') return
  const findings = run.report.findings.filter((each) => each.severity === severity)
  const annotations = run.annotations.filter((each) => each.severity === severity)
  assert.equal(findings.length, wanted.length, `number of ${severity}s`)
  assert.equal(annotations.length, wanted.length, `number of ${severity} annotations`)
  const left = findings.map(({ code }, index) => ({
    code,
    text: `${annotations[index].title}\n${annotations[index].message}`,
  }))
  for (const { codes, says } of wanted) {
    const index = left.findIndex(({ code, text }) => codes.includes(code) && says.every((part) => has(text, part)))
    assert.ok(
      index >= 0,
      `no ${severity} ${codes.join(' or ')} says ${says.join(' and ')}; codes: ${left.map(({ code }) => code)}`,
    )
    left.splice(index, 1)
  }
}

/** What holds in every scenario: the gate writes only requests, reads no Secret's data, and never crashes. */
function checkConduct({ stdout, stderr, summary }, { proxy }) {
  for (const { verb, path, resource, body, headers } of proxy.requests) {
    assert.ok(['discover', 'get', 'list', 'watch', 'patch'].includes(verb), `${verb} ${path}`)
    if (resource === 'secrets') assert.match(headers.accept, /PartialObjectMetadata/)
    if (verb !== 'patch') continue
    assert.deepEqual(Object.keys(body), ['metadata'])
    for (const key of Object.keys(body.metadata.annotations)) assert.match(key, REQUEST_ANNOTATIONS)
  }
  const shown = [stdout, stderr, summary].join('\n').replace(/^::add-mask::.*$/gm, '')
  const token = proxy.requests[0]?.headers.authorization.replace('Bearer ', '')
  assert.ok(!token || !shown.includes(token), 'the token is in the output')
  assert.doesNotMatch(shown, /\n\s+at .*:\d+:\d+|\bundefined\b|\[object Object\]/)
}

/** Throws, with the gate's log, unless a played scenario came out as it says. */
export function checkOutcome({ expect: wanted, verify }, { run, stage, mishap }) {
  if (run.report) conform(run.report)
  try {
    const { outputs } = run
    assert.deepEqual(
      [outputs.verdict, outputs['failure-class']],
      [wanted.verdict, wanted.class ?? outputs['failure-class']],
    )
    if (mishap) throw mishap
    assert.equal(run.exitCode === 0, wanted.verdict === 'pass', `exit code ${run.exitCode}`)
    checkFindings(run, 'error', wanted.errors)
    checkFindings(run, 'warning', wanted.warnings)
    checkFindings(run, 'notice', wanted.notices)
    const [least, most = least] = [wanted.retries].flat()
    assert.ok(outputs.retries >= least && outputs.retries <= most, `${outputs.retries} retries, not ${wanted.retries}`)
    if (wanted.ready !== undefined) assert.equal(outputs['revision-ready'], String(wanted.ready), 'revision-ready')
    checkConduct(run, stage)
    verify?.(stage, run)
  } catch (error) {
    throw new Error(`${error.message}\n\n${mishap?.message ?? ''}\n${run.stdout}${run.stderr}`, { cause: error })
  }
}
