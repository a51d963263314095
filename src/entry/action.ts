import { appendFileSync } from 'node:fs'
import { getInput, info, warning } from '@actions/core'
import { annotate } from '../report/annotations.ts'
import { changeLines } from '../report/changes.ts'
import { liveLog } from '../report/live-log.ts'
import { saveReport, setOutputs } from '../report/outputs.ts'
import { renderSummary } from '../report/summary/index.ts'
import { logLine, plain } from '../report/text.ts'
import { sentenceOf, verdictOf } from '../report/verdict.ts'
import { INPUT_NAMES } from '../settings/inputs.ts'
import { parseSettings } from '../settings/parse.ts'
import { readWorkflow } from '../settings/workflow.ts'
import { supervise } from './supervise.ts'

export async function action(): Promise<number> {
  const { GITHUB_WORKSPACE, GITHUB_STEP_SUMMARY } = process.env
  const parsed = parseSettings(Object.fromEntries(INPUT_NAMES.map((name) => [name, getInput(name)])))
  const workflow = readWorkflow(GITHUB_WORKSPACE || process.cwd())
  const report = await supervise(parsed, workflow, liveLog(info))

  const inQueue = workflow.mergeGroup !== undefined
  const summary = renderSummary(report, inQueue)
  for (const line of changeLines(report)) info(line)
  annotate(report, summary.listed)
  write('outputs', () => setOutputs(report))
  write('JSON report', () => saveReport(report))
  if (GITHUB_STEP_SUMMARY) write('job summary', () => appendFileSync(GITHUB_STEP_SUMMARY, summary.markdown))
  info(logLine(sentenceOf(verdictOf(report, inQueue))))
  return report.verdict === 'pass' ? 0 : 1
}

/** A full disk must not change the verdict, nor cost the reader the other reports. */
function write(what: string, writer: () => void): void {
  try {
    writer()
  } catch (error) {
    warning(plain(`The ${what} could not be written: ${error instanceof Error ? error.message : error}`))
  }
}
