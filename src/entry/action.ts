import { getInput, info } from '@actions/core'
import { annotate } from '../report/annotations.ts'
import { liveLog } from '../report/live-log.ts'
import { saveReport, setOutputs } from '../report/outputs.ts'
import { logLine } from '../report/text.ts'
import { sentenceOf, verdictOf } from '../report/verdict.ts'
import { INPUT_NAMES } from '../settings/inputs.ts'
import { parseSettings } from '../settings/parse.ts'
import { readWorkflow } from '../settings/workflow.ts'
import { judge } from './process.ts'

export async function action(): Promise<number> {
  const parsed = parseSettings(Object.fromEntries(INPUT_NAMES.map((name) => [name, getInput(name)])))
  const workflow = readWorkflow(process.env.GITHUB_WORKSPACE || process.cwd())
  const report = await judge(parsed, workflow, liveLog(info))

  annotate(report.findings)
  setOutputs(report)
  saveReport(report)
  info(logLine(sentenceOf(verdictOf(report, workflow.mergeGroup !== undefined))))
  return report.verdict === 'pass' ? 0 : 1
}
