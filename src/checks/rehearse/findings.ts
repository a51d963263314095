/** Words what a rehearsal found. */
import { type Finding, idOf, type ObjectRef } from '../../findings.ts'
import { refOfId, shortName } from '../../flux/objects.ts'
import { append } from '../../lists.ts'
import type { Rehearsal, Trouble } from '../../rehearsal/outcome.ts'
import { capitalised, count, someOf } from '../../words.ts'
import { lossText } from './losses.ts'

export type Wording = Pick<Finding, 'title' | 'message' | 'advice'>

const WARNINGS: Trouble['code'][] = [
  'layer-not-built',
  'layer-failing',
  'chart-unversioned',
  'field-dropped',
  'not-decrypted',
  'variable-unset',
]
const NAMED = 5

const subjectOf = (trouble: Trouble): ObjectRef => ('object' in trouble ? trouble.object : refOfId(trouble.layer))

/** Troubles that one fix would end. */
function sameCauseKey(trouble: Trouble): string {
  const { code, alreadyFailing = false, location } = trouble
  if (code === 'reference-missing') return [code, alreadyFailing, idOf(trouble.target)].join()
  if (code === 'chart-unversioned') return [code, trouble.path].join()
  if (!('cause' in trouble)) return JSON.stringify(trouble)
  const { cause, message } = trouble
  if (cause.class === 'transient') return [alreadyFailing, cause.summary].join()
  const missing = { 'missing-crd': /\bkind ".*/, 'missing-namespace': /\bnamespaces "[^"]*"/ }[cause.cause]
  return [code, alreadyFailing, missing?.exec(message)?.[0] ?? `${location?.file}:${location?.line}:${message}`].join()
}

/** `who` names every object that has the trouble, and `one` is short enough for a title. */
function wordingOf(trouble: Trouble, who: string, one: string): Wording {
  if ('cause' in trouble && trouble.cause.class === 'transient' && trouble.code !== 'layer-not-built') {
    const { summary, cause, advice } = trouble.cause
    return {
      title: `${capitalised(summary)}, and that outlasted the retries`,
      message: `${who} could not be rehearsed: ${summary} (${cause}).`,
      advice,
    }
  }
  switch (trouble.code) {
    case 'build-failed':
    case 'apply-refused':
    case 'prune-refused': {
      const { summary, cause, advice } = trouble.cause
      const verb = { 'build-failed': 'built', 'apply-refused': 'applied', 'prune-refused': 'deleted' }[trouble.code]
      const isDeleteDenied = trouble.code === 'prune-refused' && cause.startsWith('admission-')
      return {
        title: `${one} can't be ${verb} because ${summary}`,
        message: `${who} can't be ${verb}${'object' in trouble ? ` by ${trouble.layer}` : ''}: ${summary} (${cause}).`,
        advice: isDeleteDenied
          ? 'Keep the object, or make the policy allow the delete (`operations: [CREATE, UPDATE]`).'
          : advice,
      }
    }
    case 'layer-not-built':
      return {
        title: `${one} was not rehearsed, because it does not build here`,
        message: `${who} was not rehearsed. Its base does not build here either, though Flux has applied it.`,
        advice:
          "Check `source-root`, that the runner can reach any remote base, and that the flux program is as new as the cluster's.",
      }
    case 'layer-failing':
      return {
        title: `${one} is already failing`,
        message: `${who} is failing now, for a reason that no dry run shows, and this change does not alter it.`,
        advice: 'Mend it, or expect the deploy to report it.',
      }
    case 'reference-missing': {
      const fate = trouble.deleted ? 'this change deletes' : 'would not exist'
      return {
        title: `${one} needs ${idOf(trouble.target)}, which ${fate}`,
        message: `The ${trouble.field} of ${who} names ${idOf(trouble.target)}, which ${fate}.`,
        advice: trouble.deleted
          ? 'Keep it, or remove what refers to it as well.'
          : 'Correct the name and namespace, or add the object.',
      }
    }
    case 'dependency-circular':
      return {
        title: `${trouble.cycle[0]} would wait for itself`,
        message: `These would wait for each other for ever: ${[...trouble.cycle, trouble.cycle[0]].join(' → ')}.`,
        advice:
          'Remove one of the dependsOn entries. A parent with `wait` or `healthChecks` waits for its children too.',
      }
    case 'data-loss':
      return lossText(trouble)
    case 'chart-missing':
      return {
        title: `The chart of ${one} would not exist`,
        message: `${who} installs the chart at ${trouble.path}, which the source would not have.`,
        advice:
          "Correct the path, or restore the folder. Check too that the source's ignore rules do not leave it out.",
      }
    case 'chart-unversioned':
      return {
        title: `The chart ${trouble.path} is edited without a new version`,
        message: `The chart ${trouble.path} is edited, but its version is the same, so ${who} would not be upgraded.`,
        advice: 'Raise `version` in Chart.yaml, or set `reconcileStrategy: Revision` on the release.',
      }
    case 'field-dropped':
      return {
        title: `Flux would drop ${someOf(trouble.fields, 2)} from ${one}`,
        message: `${who} has ${count(trouble.fields.length, 'field')} that its kind lacks, and Flux would apply it without: ${someOf(trouble.fields, NAMED)}.`,
        advice: 'Correct the spelling or the indentation.',
      }
    case 'not-decrypted':
      return {
        title: `${one} is encrypted, and its layer does not decrypt`,
        message: `${who} holds SOPS ciphertext, but ${trouble.layer} has no \`decryption\`. Flux refuses such a Secret, and applies anything else as it is.`,
        advice: 'Set `spec.decryption` on the layer, or move the file to one that has it.',
      }
    case 'variable-unset':
      return {
        title: `The variable ${trouble.name} is not set`,
        message: `${who} uses the variable ${trouble.name}, which nothing sets. Flux would put an empty string in its place.`,
        advice: 'Set it in `postBuild`, give it a default, or escape it with a second `$`.',
      }
  }
}

function findingOf([first, ...others]: [Trouble, ...Trouble[]], dormant: Set<string>): Finding {
  const ids = [...new Set([first, ...others].map((it) => idOf(subjectOf(it))))]
  const one = ids.length > 1 ? `${ids[0]} and ${ids.length - 1} more` : (ids[0] as string)
  const { title, message, advice } = wordingOf(first, someOf(ids, NAMED), one)
  const cause = 'cause' in first ? first.cause : undefined
  const isWarning = WARNINGS.includes(first.code) || [first, ...others].every(({ layer }) => dormant.has(layer))
  const isPassing = cause?.class === 'transient' && !WARNINGS.includes(first.code)
  const isOld = first.alreadyFailing && first.code !== 'layer-failing'
  return {
    check: 'rehearse',
    code: isPassing ? 'retries-exhausted' : first.code,
    ...(isWarning ? { severity: 'warning' } : { severity: 'error', class: isPassing ? 'infrastructure' : 'real' }),
    title,
    message: isOld ? `${message} It was already failing before this change.` : message,
    advice: isOld
      ? `${advice} To rehearse without its layer, add \`!${shortName(first.layer)}\` to \`kustomizations\`.`
      : advice,
    evidence: 'message' in first ? [first.message] : undefined,
    location: first.location,
    object: subjectOf(first),
    cause: cause?.cause,
    ...(first.alreadyFailing && { alreadyFailing: true }),
  }
}

export function troubleFindings({ troubles, dormant }: Rehearsal): Finding[] {
  const groups = new Map<string, Trouble[]>()
  for (const trouble of troubles) append(groups, sameCauseKey(trouble), trouble)
  return [...groups.values()].map((group) => findingOf(group as [Trouble, ...Trouble[]], dormant))
}
