import { styleText } from 'node:util'
import { type Finding, type Gate, idOf, type Layer, type Report } from '../findings.ts'
import { count, shorten, someOf } from '../words.ts'
import { actionText, changeLines } from './changes.ts'
import { excerptOf, withDiffs } from './diffs.ts'
import { describeAwaited, type LiveProgress, liveLog } from './live-log.ts'
import { clustersText, filesText, headingAndBody, logLine, logOf, placeOf, runningText } from './text.ts'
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
const DIFFS_SHOWN = 50
const DIFF_BYTES = 4000
const DIFF_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' }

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
  const findings = report.findings.map((finding) => findingText(finding, report, paint))
  const parts = [changeLines(report).join('\n'), ...diffTexts(report, paint), ...findings, ending.join('\n')]
  return `${parts.filter(Boolean).join('\n\n')}\n`
}

function diffTexts(report: Report, paint: Paint): string[] {
  // A terminal can't fold, and the manifests of a removed application would bury the findings.
  const changes = withDiffs(report).filter(({ action }) => action !== 'deleted')
  const texts = changes.slice(0, DIFFS_SHOWN).map((change) => {
    const { lines, cut } = excerptOf(change.diff, DIFF_BYTES)
    const clusters = clustersText(change, report.clusters)
    const heading = `${idOf(change.object)} ${actionText(change, report)}${clusters && ` (clusters: ${clusters})`}`
    return [
      paint('bold', shorten(logLine(heading), MAX_TEXT)),
      ...lines.map((line) => `  | ${paint(DIFF_STYLES[line.charAt(0)] ?? 'dim', line)}`),
      ...(cut ? [`  ${cut} --json prints the whole.`] : []),
    ].join('\n')
  })
  const hidden = changes.length - texts.length
  return hidden > 0 ? [...texts, `--json prints ${count(hidden, 'more difference')}.`] : texts
}

function findingText(finding: Finding, report: Report, paint: Paint): string {
  const { severity, code, location, evidence = [], blocked = [], running, advice } = finding
  const { heading, body } = headingAndBody(finding)
  const clusters = clustersText(finding, report.clusters)
  const line = (text: string) => `  ${shorten(logLine(text), MAX_TEXT)}`
  return [
    `${paint(SEVERITY_STYLES[severity], `${severity}:`)} ${paint('bold', logLine(heading))} ${paint('dim', `[${code}]`)}`,
    location && paint('cyan', line(`at ${placeOf(location)}`)),
    clusters && line(`Clusters: ${clusters}`),
    body && line(body),
    ...evidence.map((quote) => paint('dim', line(`> ${quote}`))),
    ...logOf(finding).map((text) => paint('dim', `  | ${text}`)),
    blocked.length > 0 && line(`Blocked: ${someOf(blocked, 20)}`),
    running && line(`Running now: ${runningText(finding)}`),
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
