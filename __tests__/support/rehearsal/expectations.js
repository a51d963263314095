import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { conform } from '../../report/conform.js'

/** The field manager of the dry runs that ask whether admission would take a workload's pods. */
export const PODS_MANAGER = 'flux-deploy-gate-pods'

/** A finding with this code, whose text has all of these. `on(file, text)` adds the line that it must point at. */
export function finding(code, ...says) {
  const wanted = { code, says, alreadyFailing: false }
  wanted.on = (file, text) => Object.assign(wanted, { file, text })
  wanted.already = () => Object.assign(wanted, { alreadyFailing: true })
  return wanted
}

/**
 * `changes` are written `action Kind/name`, and then `: ` and a part of the reason if it was not rehearsed or
 * not rendered.
 */
export const green = (changes, fields) => ({ class: 'none', errors: [], changes, ...fields })
export const red = (errors, fields) => ({ class: 'real', errors: [errors].flat(), ...fields })

function checkFindings({ findings }, severity, wanted, workspace) {
  const left = findings.filter((each) => each.severity === severity)
  assert.deepEqual(left.map(({ code }) => code).sort(), wanted.map(({ code }) => code).sort(), `the ${severity}s`)
  for (const { code, says, file, text, alreadyFailing } of wanted) {
    const textOf = ({ title, message, advice, evidence }) => [title, message, advice, evidence].join('\n')
    const found = left.find((each) => each.code === code && says.every((part) => textOf(each).includes(part)))
    assert.ok(found, `no ${code} says ${says.join(' and ')}`)
    assert.equal(found.alreadyFailing ?? false, alreadyFailing, 'alreadyFailing')
    if (!file) continue
    assert.equal(found.location?.file, file)
    const line = readFileSync(join(workspace, file), 'utf8').split('\n')[found.location.line - 1]
    assert.ok(line.includes(text), `line ${found.location.line} is "${line}"`)
  }
}

function checkChanges({ changes, checks }, wanted, shorten) {
  const hasCluster = !checks.includes('render')
  const nameOf = ({ action, object }) => shorten(`${action} ${object.kind}/${object.name}`)
  const reasons = new Map(wanted.map((entry) => entry.split(': ')))
  assert.deepEqual(changes.map(nameOf).sort(), [...reasons.keys()].sort(), 'the changes')
  for (const change of changes) {
    const reason = reasons.get(nameOf(change))
    const given = [change.notRehearsed, change.notRendered].filter(Boolean).join(' ')
    const isAsWanted = reason ? given.includes(reason) || !hasCluster : !given
    assert.ok(isAsWanted && (hasCluster || !change.notRehearsed), `${nameOf(change)}: ${given}`)
  }
}

/** In every row it writes nothing but dry runs, sends those only for what it reports, and asks for no Secret. */
function checkConduct({ report, stdout, summary = '' }, { proxy }) {
  const reported = [...(report.changes ?? []), ...report.findings].flatMap(({ object, message }) => [
    object?.name,
    message,
  ])
  for (const { verb, path, query, resource, name, body } of proxy?.requests ?? []) {
    assert.notEqual(resource, 'secrets')
    if (['discover', 'get', 'list'].includes(verb)) continue
    assert.equal(query.dryRun, 'All', `${verb} ${path}`)
    if (query.fieldManager === PODS_MANAGER) continue
    const subject = name ?? body.metadata.name
    assert.ok(
      !report.changes || reported.some((text) => text?.includes(subject)),
      `a needless dry run: ${verb} ${path}`,
    )
  }
  assert.doesNotMatch(
    stdout + summary,
    /\n\s+at .*:\d+:\d+|\bundefined\b|\[object Object\]|fluxunknown|Deployed|flux-deploy-gate-\w{6}\//,
  )
}

export function checkRehearsal({ expect: wanted, verify, history }, run, stage) {
  const { report } = run
  conform(report)
  assert.equal(report.failureClass, wanted.class)
  assert.equal(run.exitCode, wanted.class === 'none' ? 0 : 1)
  for (const severity of ['error', 'warning', 'notice'])
    checkFindings(report, severity, wanted[`${severity}s`] ?? [], stage.workspace)
  // What has no namespace is named after the row's.
  if (wanted.changes) checkChanges(report, wanted.changes, (text) => text.replaceAll(stage.namespace, '$'))
  if (wanted.gap) assert.ok(report.changesIncomplete?.join().includes(wanted.gap), `no gap says ${wanted.gap}`)
  else if (wanted.class === 'none') assert.equal(report.changesIncomplete, undefined)
  if (report.changes && stage.proxy)
    assert.equal((run.stdout + run.stderr).includes('against the live objects'), history === 'none', 'the base')
  checkConduct(run, stage)
  verify?.(stage, run)
}
