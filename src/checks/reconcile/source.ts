/** Words the `reconcile` errors for a source that doesn't serve the revision. */
import { type DeployOptions, expectedText } from '../../deploy/options.ts'
import type { Problem } from '../../deploy/state/standing.ts'
import type { Finding } from '../../findings.ts'
import { type FluxObject, refOfId } from '../../flux/objects.ts'
import { originOf } from '../../flux/revision.ts'
import { elapsed } from '../../words.ts'

const CODES = ['source-missing', 'wrong-revision', 'revision-unmatchable', 'queue-tracks-base'] as const

export type SourceProblem = Problem & { code: (typeof CODES)[number] }

export const isSourceProblem = (problem: Problem): problem is SourceProblem =>
  CODES.some((code) => code === problem.code)

export function sourceFinding(problem: SourceProblem, source: FluxObject | undefined, options: DeployOptions): Finding {
  const { id, code } = problem
  const common = { check: 'reconcile', code, severity: 'error', object: refOfId(id) } as const
  return { ...common, class: code === 'wrong-revision' ? code : 'usage', ...wording(problem, source, options) }
}

function wording(problem: SourceProblem, source: FluxObject | undefined, options: DeployOptions) {
  const { id } = problem
  const expected = expectedText(options)
  const artifact = source?.status?.artifact
  const origin = artifact && originOf(artifact)
  const served = `${artifact?.revision ?? 'nothing'}${origin ? ` (made from ${origin})` : ''}`
  if (problem.code === 'revision-unmatchable') return unmatchable(problem, source, expected, served)
  if (problem.code === 'queue-tracks-base') {
    return {
      title: `Flux tracks ${problem.branch}, so it can never deploy the merge queue's commit`,
      message: `${id} tracks the branch ${problem.branch}, and the merge queue's commit ${expected} only gets there after this check has passed.`,
      advice:
        'Two set-ups work: push an OCI artifact from the queue and have Flux track that, or run `checks: files` in the queue and `checks: cluster` on push.',
    }
  }
  if (problem.code === 'wrong-revision') {
    const lasted =
      options.retryWindowMs > 0 ? `, and did so throughout the retry window of ${elapsed(options.retryWindowMs)}` : ''
    const unknown = problem.ancestryUnknown
      ? ' Neither git nor GitHub could show that it follows that commit on the default branch.'
      : ''
    const history = problem.ancestryUnknown
      ? ' If it is a later commit, give `github-token` the permission `contents: read`.'
      : ''
    return {
      title: `${id} serves another revision`,
      message: `${id} serves ${served}, not the expected ${expected}${lasted}.${unknown}`,
      advice: `Check that this revision was pushed to what the source tracks, and that no other job deploys at the same time.${history}`,
    }
  }
  return {
    title: `The source ${id} does not exist`,
    message: `The gate judges the layers on ${id}, so it has nothing to judge in this cluster.`,
    advice: 'Set `source` to a Kind/namespace/name that `flux get sources all -A` lists.',
  }
}

function unmatchable(
  { id, why }: Problem & { code: 'revision-unmatchable' },
  source: FluxObject | undefined,
  expected: string,
  served: string,
) {
  const pin = source?.spec?.ref?.commit ?? source?.spec?.ref?.digest
  const [reason, advice] = {
    pinned: [`it is pinned to ${pin}`, `Set \`revision\` to ${pin} or to \`source\`, or remove the pin from spec.ref.`],
    'no-origin': [
      `its artifact ${served} has no org.opencontainers.image.revision annotation that names a commit`,
      "Set `revision` to the artifact's digest or to `source`, or push it with `flux push artifact --revision <branch>@sha1:<commit>`.",
    ],
    'needs-digest': ["a Bucket's revision is a digest of its content, not a commit", 'Set `revision` to `source`.'],
    'needs-commit': [
      `it serves Git commits, such as ${served}, not digests`,
      'Set `revision` to a Git SHA or to `source`, or set `source` to the OCIRepository.',
    ],
  }[why] as [string, string]
  return {
    title: `${id} can never serve the expected revision`,
    message: `${id} can never match ${expected}: ${reason}.`,
    advice,
  }
}
