import { buffer } from 'node:stream/consumers'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { classify } from '../flux/failure.ts'
import { painterFor } from '../report/terminal.ts'
import { logLine, safeJson } from '../report/text.ts'
import { isOn, readFlags } from '../settings/flags.ts'
import { lines, SOURCE_KINDS } from '../settings/values.ts'
import { EXPLAIN_FLAGS, explainHelp } from './help.ts'

const KINDS = ['Kustomization', 'HelmRelease', 'HelmChart', 'HelmRepository', 'ArtifactGenerator', ...SOURCE_KINDS]
const CLASS_STYLES = { real: 'red', transient: 'yellow', waiting: 'cyan' } as const

/** Classifies the failure message on standard input, as the reconcile check would. */
export async function explain(args: string[]): Promise<number> {
  const { stdin, stdout } = process
  const { flags, error } = readFlags(args, EXPLAIN_FLAGS)
  if (isOn(flags.help)) {
    stdout.write(explainHelp())
    return 0
  }
  if (error) return refuse(error.message)
  const message = stdin.isTTY
    ? ''
    : legacyHookDecode(await buffer(stdin))
        .replaceAll('\r\n', '\n')
        .trim()
  const reason = flags.reason?.trim() ?? ''
  if (!message && !reason) return refuse('There is nothing to explain. Pipe the failure message to standard input.')

  const typedKind = flags.kind?.trim() || EXPLAIN_FLAGS.kind.default
  const kind = KINDS.find((known) => known.toLowerCase() === typedKind.toLowerCase()) ?? typedKind
  const result = classify({ kind, reason, message }, lines.parse(flags['retry-also'] ?? ''))
  if (isOn(flags.json)) {
    stdout.write(`${safeJson(result)}\n`)
  } else {
    const heading = painterFor(stdout)(CLASS_STYLES[result.class], `${result.class} (${result.cause}):`)
    stdout.write(`${heading} ${logLine(result.summary)}\nNext: ${logLine(result.advice)}\n`)
  }
  return 0
}

function refuse(problem: string): number {
  process.stderr.write(`error: ${logLine(problem)}\nRun flux-deploy-gate explain --help to see the flags.\n`)
  return 2
}
