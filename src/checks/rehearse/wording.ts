/** The title, message and advice of each problem. Those about deletes, charts and workloads have files of their own. */
import { idOf, type ObjectRef, type Wording } from '../../findings.ts'
import { holdsData } from '../../flux/ownership.ts'
import type { ChartProblem, Problem } from '../../rehearsal/problems.ts'
import { capitalised, count, someOf } from '../../words.ts'
import { pruneAdvice } from '../advice.ts'
import { lossText, raceText } from './losses.ts'

/** `who` names every object that has the problem, and `one` is short enough for a title. */
export function wordingOf(problem: Exclude<Problem, ChartProblem>, who: string, one: string): Wording {
  if ('cause' in problem && problem.cause.class === 'transient' && problem.code !== 'layer-not-built') {
    const { summary, cause, advice } = problem.cause
    return {
      title: `${capitalised(summary)}, and that outlasted the retries`,
      message: `${who} could not be checked: ${summary} (${cause}).`,
      advice,
    }
  }
  switch (problem.code) {
    case 'build-failed':
    case 'apply-refused':
    case 'prune-refused': {
      const { summary, cause, advice } = problem.cause
      const verb = { 'build-failed': 'built', 'apply-refused': 'applied', 'prune-refused': 'deleted' }[problem.code]

      return {
        title: `${one} can't be ${verb} because ${summary}`,
        message: `${who} can't be ${verb}${'applier' in problem ? ` by ${problem.applier}` : ''}: ${summary} (${cause}).`,
        advice: problem.code === 'prune-refused' ? pruneAdvice(problem.message, problem.cause) : advice,
      }
    }
    case 'layer-not-built':
      return {
        title: `${one} was not checked, because it does not build here`,
        message: `The base of ${who} fails here in the same way, so the change is not to blame.`,
        advice:
          "Check `source-root`, that the runner can reach any remote base, and that the flux program is as new as the cluster's.",
      }
    case 'layer-failing':
      return {
        title: `${one} is already failing`,
        message: `${who} is failing now, for a reason that no dry run shows, and this change does not alter it.`,
        advice: 'Mend it, or expect the deploy to report it.',
      }
    case 'layer-suspended':
      return {
        title: `${one} is suspended`,
        message: `${who} is suspended, so its part of this change would not deploy.`,
        advice: 'Resume it before the merge, and run this again.',
      }
    case 'reference-missing':
    case 'reference-denied':
      return referenceWording(problem, who, one)
    case 'dependency-circular':
      return {
        title: `${problem.cycle[0]} would wait for itself`,
        message: `These would wait for each other for ever: ${[...problem.cycle, problem.cycle[0]].join(' → ')}.`,
        advice:
          'Remove one of the dependsOn entries. A parent with `wait` or `healthChecks` waits for its children too.',
      }
    case 'data-loss':
      return lossText(problem)
    case 'prune-race':
      return raceText(problem)
    case 'declared-twice':
      return {
        title: `${one} is declared twice`,
        message: `${problem.appliers.join(' and ')} would each apply ${who}, and undo each other's work at every pass.`,
        advice: 'Keep it in one of them. To move it, remove it from the old one in the same change.',
      }
    case 'release-name-taken':
      return {
        title: `${one} would take over the Helm release of ${problem.rival}`,
        message: `${who} and ${problem.rival} have the same release name and storage namespace. Each would upgrade that release, and delete what the other has made.`,
        advice: 'Give it a `releaseName` of its own. To hand a release over, suspend the old HelmRelease first.',
      }
    case 'immutable-field':
      return {
        title: `The field ${problem.field} of ${one} can't be changed`,
        message: `Kubernetes is known to refuse a change to that field, so expect ${problem.applier} to fail on ${who}. No dry run has confirmed it.`,
        advice: `Revert the field, or the value that sets it. ${otherWayToChange(problem.object)}`,
      }
    case 'api-warning':
      return {
        title: `The API server warns about ${one}`,
        message: `It would accept ${who}, with the warning below.`,
        advice: 'This change can deploy as it is. Mend it before a later Kubernetes version refuses it.',
      }
    case 'crds-not-upgraded':
      return {
        title: `${one} would keep its old CRDs`,
        message: `The new chart of ${who} adds or alters ${someOf(
          problem.crds.map(({ name }) => name),
          5,
        )} in its crds/ folder, which the release's policy does not apply.`,
        advice: 'Set `spec.upgrade.crds: CreateReplace`, or apply the new CRDs in a layer that comes first.',
      }
    case 'chart-not-released':
      return {
        title: `The chart ${problem.path} is edited without a new version`,
        message: `Flux builds a chart and its values files anew only for a new version, so ${who} would not get the edit.`,
        advice: 'Raise `version` in its Chart.yaml, or set `reconcileStrategy: Revision` in the chart spec.',
      }
    case 'field-dropped':
      return {
        title: `Flux would drop ${someOf(problem.fields, 2)} from ${one}`,
        message: `${who} has ${count(problem.fields.length, 'field')} that its kind lacks, which Flux would leave out: ${someOf(problem.fields, 5)}.`,
        advice: 'Correct the spelling or the indentation.',
      }
    case 'labels-dropped':
      return {
        title: `Flux would drop the ${problem.field} of ${one}`,
        message: `The value of ${problem.key} in the ${problem.field} of ${who} is no string, so Flux would drop them all.`,
        advice: 'Quote the value. If a variable gives it, put the quotes in the value of the variable.',
      }
    case 'not-decrypted':
      return {
        title: `${one} is encrypted, and its layer does not decrypt`,
        message: `${problem.layer} has no \`decryption\`, so Flux would apply the SOPS ciphertext of ${who}, or fail on it.`,
        advice: 'Set `spec.decryption` on the layer, or move the file to one that has it.',
      }
    case 'variable-unset':
      return {
        title: `The variable ${problem.name} is not set`,
        message: `${who} uses the variable ${problem.name}, which nothing sets. Flux would put an empty string in its place.`,
        advice: 'Set it in `postBuild`, give it a default, or escape it with a second `$`.',
      }
  }
}

function otherWayToChange(object: ObjectRef): string {
  if (holdsData(object)) return 'Deleting or renaming the object would lose its data.'
  // Its claims are named after it, so under a new name it would start on empty volumes.
  if (object.kind === 'StatefulSet')
    return 'Otherwise delete it by hand with `--cascade=orphan` when the change is deployed, which keeps its claims.'
  return 'Otherwise give the object a new name, or delete it by hand when the change is deployed.'
}

const FATES = {
  missing: ['would not exist', 'Correct the name and namespace, or add the object.'],
  deleted: ['this change deletes', 'Keep it, or remove what refers to it as well.'],
  'not-in-git': [
    'is not in Git',
    'If it exists in the cluster, nothing is needed. Otherwise correct the name and namespace.',
  ],
  'cross-namespace': [
    'is in another namespace',
    'Flux runs with `--no-cross-namespace-refs`. Put the source in the same namespace.',
  ],
} as const

const OF_GENERATED = 'If kustomize generates it, its name gets a hash, unless you set `disableNameSuffixHash`.'

function referenceWording(problem: Extract<Problem, { fate: string }>, who: string, one: string): Wording {
  const { target, field, supplier } = problem
  const [fate, advice] = FATES[problem.fate]
  return {
    title: `${one} needs ${idOf(target)}, which ${supplier ? 'may not exist' : fate}`,
    message: `It is named in the ${field} of ${who}, which would fail${supplier ? ` unless ${supplier} creates it` : ' without it'}.`,
    advice: problem.fate !== 'deleted' && target.kind === 'ConfigMap' ? `${advice} ${OF_GENERATED}` : advice,
  }
}
