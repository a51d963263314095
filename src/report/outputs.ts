import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setOutput } from '@actions/core'
import type { Report } from '../findings.ts'
import { plain, safeJson } from './text.ts'

export function setOutputs(report: Report): void {
  setOutput('verdict', report.verdict)
  setOutput('failure-class', report.failureClass)
  setOutput('revision', plain(report.revision))
  setOutput('revision-ready', report.revisionReady)
  setOutput('retries', report.retries)
  setOutput('gate-active', report.gateActive)
  setOutput('superseded', report.supersedes !== undefined)
}

/** Each report gets a folder of its own, since a job may run the gate more than once. */
export function saveReport(report: Report): void {
  const path = join(mkdtempSync(join(process.env.RUNNER_TEMP || tmpdir(), 'flux-deploy-gate-')), 'report.json')
  writeFileSync(path, `${safeJson(report)}\n`)
  setOutput('report', path)
}
