import { styleText } from 'node:util'
import type { Finding, Gate, Layer, Report } from '../findings.ts'
import { capitalised, count, shorten, someOf } from '../words.ts'
import { changeLines } from './changes.ts'
import { describeAwaited, type LiveProgress, liveLog } from './live-log.ts'
import { filesText, logLine, placeOf, RUNNING } from './text.ts'
import { verdictOf } from './verdict.ts'

type Style = 'red' | 'yellow' | 'green' | 'cyan' | 'bold' | 'dim'
type Paint = (style: Style, text: string) => string
type Stream = Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'hasColors' | 'write'>

const SEVERITY_STYLES = { error: 'red', warning: 'yellow', notice: 'cyan' } as const
const STATE_STYLES: Partial<Record<Layer['state'], Style>> = {
  ready: 'green',
  failed: 'red',
  suspended: 'red',
  retrying: 'yellow',
  blocked: 'dim',
}
const CLEAR_LINE = '\r\x1b[K'
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
const FRAME_MS = 200
const MAX_TEXT = 4000

/** `hasColors` knows NO_COLOR and TERM. */
export const painterFor = (stream: Stream): Paint =>
  stream.isTTY && stream.hasColors()
    ? (style, text) => styleText(style, text, { validateStream: false })
    : (_, text) => text

/** On a terminal, a line at the bottom that keeps moving takes the place of the heartbeat. */
export function terminalProgress(stream: Stream): LiveProgress {
  if (!stream.isTTY || process.env.TERM === 'dumb') return liveLog((line) => stream.write(`${line}\n`))
  const paint = painterFor(stream)
  const log = liveLog((line, state) => {
    const style = state && STATE_STYLES[state]
    stream.write(`${CLEAR_LINE}${style ? paint(style, line) : line}\n`)
  })
  let awaited: Parameters<LiveProgress['awaiting']>[0] = () => []
  let frame = 0
  const timer = setInterval(() => {
    const list = awaited()
    const status = list.length > 0 ? `Waiting for ${describeAwaited(list, 1)}` : 'Checking'
    // A line that wraps could not be cleared.
    const line = shorten(logLine(`${SPINNER[frame++ % SPINNER.length]} ${status}`), (stream.columns || 80) - 1)
    stream.write(`${CLEAR_LINE}${paint('dim', line)}`)
  }, FRAME_MS).unref()
  return {
    ...log,
    awaiting(list) {
      awaited = list
    },
    stop() {
      log.stop()
      clearInterval(timer)
      stream.write(CLEAR_LINE)
    },
  }
}

/** The verdict comes last, where the eye is when a command ends. */
export function renderText(report: Report, inQueue: boolean, paint: Paint): string {
  const { lead, rest } = verdictOf(report, inQueue)
  const passed = report.verdict === 'pass'
  const files = filesText(report.files)
  const ending = [
    ...report.gates.map(gateLine),
    ...(files ? [paint('dim', files)] : []),
    `${paint('bold', paint(passed ? 'green' : 'red', `${passed ? 'PASS' : 'FAIL'} ${lead}:`))} ${logLine(rest)}`,
  ]
  const findings = report.findings.map((finding) => findingText(finding, paint))
  return `${[changeLines(report).join('\n'), ...findings, ending.join('\n')].filter(Boolean).join('\n\n')}\n`
}

function findingText(finding: Finding, paint: Paint): string {
  const { severity, code, title, location, message, evidence = [], blocked = [], running, advice } = finding
  const line = (text: string) => `  ${shorten(logLine(text), MAX_TEXT)}`
  return [
    `${paint(SEVERITY_STYLES[severity], `${severity}:`)} ${paint('bold', logLine(capitalised(title)))} ${paint('dim', `[${code}]`)}`,
    location && paint('cyan', line(`at ${placeOf(location)}`)),
    line(message),
    ...evidence.map((quote) => paint('dim', line(`> ${quote}`))),
    blocked.length > 0 && line(`Blocked: ${someOf(blocked, 20)}`),
    running && line(`Running now: ${RUNNING[running]}`),
    advice && line(`Next: ${advice}`),
  ]
    .filter(Boolean)
    .join('\n')
}

const gateLine = ({ location, ageDays, warnsOn, warnDays, failsOn, failDays }: Gate) =>
  logLine(
    `Gate at ${placeOf(location)}: on for ${count(ageDays, 'day')}, ` +
      `warns from ${warnsOn} (day ${warnDays}), fails from ${failsOn} (day ${failDays})`,
  )
