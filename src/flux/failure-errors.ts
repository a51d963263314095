/** Takes a failure apart into its single errors, ready to be matched against the table of causes. */
import { pruneFailures } from './failure-message.ts'
import { blankQuotes, errorText, OBJECT, ownWords } from './failure-text.ts'

/** What a condition or an Event says of a failure. */
export interface ReportedFailure {
  kind: string
  reason: string
  message: string
  /** The controller has given up, and won't try again by itself. */
  stalled?: boolean
}

export interface SingleError {
  reason: string
  stalled: boolean
  stage: Stage
  /** The error as the controller wrote it. */
  text: string
  /** The text without names and quoted values, on one line. */
  words: string
  /** The text does not start as errors do, so it may continue the free text of the error before it. */
  mayContinue: boolean
}

/** What the controller was doing. The same words, such as a refused connection, have another cause in each stage. */
export type Stage =
  'webhook' | 'source' | 'download' | 'decrypt' | 'remote-base' | 'build' | 'health' | 'helm' | 'apply'

const SOURCE_KIND = /^(?:(?:Git|OCI|Helm)Repository|Bucket|HelmChart|ArtifactGenerator|ExternalArtifact)$/i

export const STAGE_WORDINGS = {
  webhook: /failed (?:calling (?:admission )?|to call )webhook|conversion webhook for|admission plugin _ failed/,
  download:
    /failed to (?:download (?:artifact|archive|chart from)|verify archive)|not load chart|^integrity failure|verify chart artifact/,
  sourceOfRelease: /^\w+ _ is not ready: /,
  request: /\bGET _ giving up|\bGet _: /,
  sourceLookup: /get [Ss]ource/,
  decrypt: /decryption failed|error decrypting|sops data key/,
  // The flux program and the controller word a failed substitution differently.
  build: /(?:kustomize|post) build failed|var substitution failed/,
  variables: /substitute from _ error/,
  remoteBase: /Get _: |(?:timeout running|failed to run) _|from _: (?:[\w ]{0,30}: )?status code/,
  health: /^[Hh]ealth check failed/,
}

function stageOf(kind: string, reason: string, words: string): Stage {
  const says = (name: keyof typeof STAGE_WORDINGS) => STAGE_WORDINGS[name].test(words)
  if (says('webhook')) return 'webhook'
  if (says('download')) return 'download'
  if (SOURCE_KIND.test(kind) || says('sourceOfRelease')) return 'source'
  if (reason === 'ArtifactFailed' && says('request') && !says('sourceLookup')) return 'download'
  if (says('decrypt')) return 'decrypt'
  // Variables are read from the API server, whose faults are no fault of the build.
  if (says('build') && !says('variables')) return says('remoteBase') ? 'remote-base' : 'build'
  if (/^HelmRelease$/i.test(kind) || words.startsWith('Helm ')) return 'helm'
  return reason === 'HealthCheckFailed' || says('health') ? 'health' : 'apply'
}

/** These stages report one error, whose later lines are a server's page or a tool's output. */
const SINGLE_ERROR_STAGES: Stage[] = ['source', 'download', 'decrypt', 'remote-base', 'build']

const OBJECT_ERROR = `${OBJECT} (?:dry-run|apply|delete|query|patch|creation) fail`
/** A line break separates errors, except after a colon and before Helm's `executing` line. */
const SEPARATOR = String.raw` && |\n(?<!:[ \t]{0,9}\n)(?! {0,9}executing ")[ \t]*(?:\* )?|[,;] ?(?=${OBJECT_ERROR})`
const SEPARATORS = new RegExp(SEPARATOR, 'g')
/** Helm's clean-ups join errors with semicolons, which some single errors hold too. */
const CLEAN_UP = /completed with \d+ error\(s\)|unable to cleanup resources/
const CLEAN_UP_SEPARATORS = new RegExp(`${SEPARATOR}|; (?!please |LastStreamID|received from|[A-Z_]{6})`, 'g')
/** The head of a list of errors is no error itself, so it is dropped. */
const LIST_HEAD = /\b\d{1,6} errors? occurred:\s*(?:\* )?/g
const ERROR_START = new RegExp(
  `^(?:cannot patch |failed to |server-side apply |Internal error |admission webhook |\\S{1,317} "|${OBJECT_ERROR})`,
)

function splitErrors(text: string): string[] {
  const blanked = blankQuotes(text)
  const pieces: string[] = []
  let start = 0
  for (const separator of blanked.matchAll(CLEAN_UP.test(blanked) ? CLEAN_UP_SEPARATORS : SEPARATORS)) {
    pieces.push(text.slice(start, separator.index))
    start = separator.index + separator[0].length
  }
  return [...pieces, text.slice(start)].filter((piece) => piece.trim() !== '')
}

/** SOPS wraps its errors into a column behind bars. */
const withoutBars = (text: string) => text.replace(/\n[ \t]*\| /g, ' ')

/** When a wait is cancelled, Helm first lists the objects that were not ready yet. They have not failed. */
const withoutUnfinished = (text: string) =>
  text.endsWith('\ncontext canceled')
    ? text.replace(/resource \S{1,600} not ready\. status: (?!Failed).*\n/g, '')
    : text

/** Under `components` kustomize quotes the error itself, once more at each level. */
const COMPONENT_ERROR = /(?<=accumulating components: )(?:loader\.New|accumulateDirectory:) "((?:[^"\\]|\\.)*)"?/
/** Each level of quoting doubles the backslashes, so a message has no room for more levels. */
const MAX_LEVELS = 16

function withComponentsUnquoted(text: string, levels = MAX_LEVELS): string {
  const unquoted = text.replace(COMPONENT_ERROR, (_, quoted: string) =>
    quoted.replace(/\\(.)/g, (_, character: string) => ('nrt'.includes(character) ? '\n' : character)),
  )
  return unquoted === text || levels === 1 ? unquoted : withComponentsUnquoted(unquoted, levels - 1)
}

/** Gives at least one error, in the message's order. */
export function singleErrors({ kind, reason, message, stalled = false }: ReportedFailure): SingleError[] {
  const read = (text: string, mayContinue = false): SingleError => {
    const words = ownWords(withComponentsUnquoted(text))
    return { reason, stalled, stage: stageOf(kind, reason, words), text, words, mayContinue }
  }
  const pruned = pruneFailures(message)
  if (pruned.length > 0) return pruned.map(({ error }) => read(error))

  const text = withoutUnfinished(withoutBars(errorText(message)))
  const pieces = splitErrors(text.replace(LIST_HEAD, ''))
  if (pieces.length < 2 || SINGLE_ERROR_STAGES.includes(read(pieces[0] ?? '').stage)) return [read(text)]
  return pieces.map((piece) => read(piece, !ERROR_START.test(piece)))
}
