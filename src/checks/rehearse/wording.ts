import { type Finding, idOf } from '../../findings.ts'
import type { Trouble } from '../../rehearsal/outcome.ts'
import { capitalised, count, someOf } from '../../words.ts'
import { pruneAdvice } from '../advice.ts'
import { lossText, raceText } from './losses.ts'

export type Wording = Pick<Finding, 'title' | 'message' | 'advice'>

/** `who` names every object that has the trouble, and `one` is short enough for a title. */
export function wordingOf(trouble: Trouble, who: string, one: string): Wording {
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

      return {
        title: `${one} can't be ${verb} because ${summary}`,
        message: `${who} can't be ${verb}${'object' in trouble ? ` by ${trouble.layer}` : ''}: ${summary} (${cause}).`,
        advice: trouble.code === 'prune-refused' ? pruneAdvice(trouble.message, trouble.cause) : advice,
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
    case 'layer-suspended':
      return {
        title: `${one} is suspended`,
        message: `${who} is suspended, so its part of this change was not rehearsed, and would not deploy.`,
        advice: 'Resume it before the merge, and rehearse again.',
      }
    case 'reference-missing': {
      const absent = trouble.supplier ? `would not exist unless ${trouble.supplier} creates it` : 'would not exist'
      const fate = trouble.deleted ? 'this change deletes' : absent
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
    case 'prune-race':
      return raceText(trouble)
    case 'chart-missing':
      return {
        title: `The chart of ${one} would not exist`,
        message: `${who} needs ${trouble.path} for its chart, which the source would not have.`,
        advice:
          "Correct the path, or restore the folder. Check too that the source's ignore rules do not leave it out.",
      }
    case 'chart-not-released':
      return {
        title: `The chart ${trouble.path} is edited without a new version`,
        message: `The chart ${trouble.path} is edited, but its version is the same, so ${who} would not be upgraded.`,
        advice: 'Raise `version` in its Chart.yaml, or set `reconcileStrategy: Revision` in the chart spec.',
      }
    case 'field-dropped':
      return {
        title: `Flux would drop ${someOf(trouble.fields, 2)} from ${one}`,
        message: `${who} has ${count(trouble.fields.length, 'field')} that its kind lacks, which Flux would leave out: ${someOf(trouble.fields, 5)}.`,
        advice: 'Correct the spelling or the indentation.',
      }
    case 'labels-dropped':
      return {
        title: `Flux would drop the ${trouble.field} of ${one}`,
        message: `The value of ${trouble.key} in the ${trouble.field} of ${who} is no string, so Flux would drop them all.`,
        advice: 'Quote the value. If a variable gives it, put the quotes in the value of the variable.',
      }
    case 'not-decrypted':
      return {
        title: `${one} is encrypted, and its layer does not decrypt`,
        message: `${who} holds SOPS ciphertext, but ${trouble.layer} has no \`decryption\`. Flux would apply the ciphertext, or fail on it.`,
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
