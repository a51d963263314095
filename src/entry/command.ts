import { liveLog } from '../report/live-log.ts'
import { logLine, safeJson } from '../report/text.ts'
import { sentenceOf, verdictOf } from '../report/verdict.ts'
import { readFlags } from '../settings/flags.ts'
import { INPUTS } from '../settings/inputs.ts'
import { parseSettings } from '../settings/parse.ts'
import { boolean } from '../settings/values.ts'
import { readWorkflow } from '../settings/workflow.ts'
import { judge } from './process.ts'

export async function command(args: string[]): Promise<number> {
  const { flags, error } = readFlags(args, { ...INPUTS, json: { value: boolean } })
  const parsed = parseSettings(flags)
  const progress = liveLog((line) => process.stderr.write(`${line}\n`))
  const report = await judge({ ...parsed, error: error ?? parsed.error }, readWorkflow(process.cwd()), progress)
  const lines = [...report.findings.map(({ message }) => message), sentenceOf(verdictOf(report, false))]
  process.stdout.write(`${flags.json ? safeJson(report) : lines.map(logLine).join('\n')}\n`)
  if (report.verdict === 'pass') return 0
  return report.failureClass === 'usage' ? 2 : 1
}
