/** Takes a failure apart into its single errors, ready to be matched against the table of causes. */
import { pruneFailures } from './failure-message.ts'
import { blankQuotes, errorText, OBJECT, ownWords } from './failure-text.ts'

export interface Failure {
  kind: string
  reason: string
  message: string
}

/** What was under way. The same words, such as a refused connection, have another cause in each. */
export type Stage = 'webhook' | 'source' | 'download' | 'decrypt' | 'build' | 'health' | 'helm' | 'apply'

export interface SingleError {
  reason: string
  stage: Stage
  /** As the controller wrote it. */
  text: string
  /** The text without names and quoted values, on one line. */
  words: string
  /** It does not start as errors do, so it may be more of the free text of the one before. */
  mayContinue: boolean
}

const SOURCE_KIND = /^(?:(?:Git|OCI|Helm)Repository|Bucket|HelmChart|ArtifactGenerator|ExternalArtifact)$/i
const WEBHOOK_CALL =
  /failed (?:calling (?:admission )?|to call )webhook|conversion webhook for|admission plugin _ failed/
const DOWNLOAD = /faile?d to (?:download (?:artifact|archive|chart from)|verify (?:archive|artifact))|not load chart/

function stageOf({ kind, reason }: Failure, words: string): Stage {
  if (WEBHOOK_CALL.test(words)) return 'webhook'
  if (DOWNLOAD.test(words)) return 'download'
  if (SOURCE_KIND.test(kind) || /^\w+ _ is not ready: /.test(words)) return 'source'
  if (reason === 'ArtifactFailed' && /\bGET _ giving up|\bGet _: /.test(words) && !/get [Ss]ource/.test(words)) {
    return 'download'
  }
  if (/decryption failed|error decrypting|sops data key/.test(words)) return 'decrypt'
  // Variables are read from the API server, whose faults are no fault of the build.
  if (/(?:kustomize|post) build failed/.test(words) && !/substitute from _ error/.test(words)) return 'build'
  if (/^HelmRelease$/i.test(kind) || words.startsWith('Helm ')) return 'helm'
  return reason === 'HealthCheckFailed' || /^[Hh]ealth check failed/.test(words) ? 'health' : 'apply'
}

/** These report one error, whose later lines are a server's page or a tool's output. */
const SINGLE_ERROR_STAGES: Stage[] = ['source', 'download', 'decrypt', 'build']

const OBJECT_ERROR = `${OBJECT} (?:dry-run|apply|delete|query|patch|creation) fail`
/** A line that ends in a colon is not over. */
const SEPARATOR = String.raw` && |\n(?<!:[ \t]{0,9}\n)[ \t]*(?:\* )?|[,;] ?(?=${OBJECT_ERROR})`
const SEPARATORS = new RegExp(SEPARATOR, 'g')
/** Helm's clean-ups join errors with semicolons, which some single errors hold too. */
const CLEAN_UP = /completed with \d+ error\(s\)|unable to cleanup resources/
const CLEAN_UP_SEPARATORS = new RegExp(`${SEPARATOR}|; (?!please |LastStreamID|received from|[A-Z_]{6})`, 'g')
/** It is no error itself, so the list's first item takes its place. */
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

/** At least one error, in the message's order. */
export function singleErrors(failure: Failure): SingleError[] {
  const read = (text: string, mayContinue = false): SingleError => {
    const words = ownWords(text)
    return { reason: failure.reason, stage: stageOf(failure, words), text, words, mayContinue }
  }
  const pruned = pruneFailures(failure.message)
  if (pruned.length > 0) return pruned.map(({ error }) => read(error))

  // SOPS wraps its errors into a column behind bars.
  const text = errorText(failure.message).replace(/\n[ \t]*\| /g, ' ')
  const pieces = splitErrors(text.replace(LIST_HEAD, ''))
  if (pieces.length < 2 || SINGLE_ERROR_STAGES.includes(read(pieces[0] ?? '').stage)) return [read(text)]
  return pieces.map((piece) => read(piece, !ERROR_START.test(piece)))
}
