/** The wording of what rendering a chart finds. */
import type { Wording } from '../../findings.ts'
import type { ChartProblem } from '../../rehearsal/problems.ts'

const REASONS: [RegExp, reason: string, advice: string][] = [
  [
    /^values don't meet/,
    "the values break the chart's schema",
    "Correct the values. After a change of version, the chart's release notes say what was renamed.",
  ],
  [
    /^chart requires kubeVersion/,
    "the chart does not support the cluster's version",
    'Choose a version of the chart that does, or upgrade the cluster first.',
  ],
  [/^A post-renderer/, 'a post-renderer fails', 'Correct the patch, so that it fits what the chart renders.'],
  [/^The tag /, "the tag is not the chart's version", 'Push the chart under the tag of its own version.'],
  [/(?:)/, 'the chart fails with these values', 'Correct the values or the template.'],
]

/** `who` names the releases that have the problem, and `one` is short enough for a title. */
export function chartWording(problem: ChartProblem, who: string, one: string): Wording {
  switch (problem.code) {
    case 'chart-missing':
      return {
        title: `The chart of ${one} would not exist`,
        message: `Flux could not get the chart of ${who}. ${problem.failure.message}`,
        advice:
          problem.failure.cause === 'missing-path'
            ? "Correct the path, or restore the file. Check too that the source's ignore rules do not leave it out."
            : "Correct the chart's name, version or repository, or publish it before the merge.",
      }
    case 'render-failed': {
      const title = `${one} would not render`
      if (problem.failure.isOurs) {
        const message = `Flux could not render ${who}: an entry of \`valuesFrom\` is wrong. ${problem.failure.message}`
        return { title, message, advice: 'Correct the entry, or the data that it names.' }
      }
      const [, reason, advice] = REASONS.find(([pattern]) =>
        pattern.test(problem.failure.message),
      ) as (typeof REASONS)[number]
      return { title, message: `Flux could not render ${who}: ${reason}.`, advice }
    }
    case 'value-unread': {
      const { path, nearest, dropped } = problem.value
      const hint = nearest ? ` The nearest key that the chart knows is ${nearest.join('.')}.` : ''
      return {
        title: `The ${dropped ? 'new chart no longer reads' : 'chart never reads'} the value ${path.join('.')}`,
        message: `The value ${path.join('.')} of ${who} would ${dropped ? 'stop having any' : 'have no'} effect.${hint}`,
        advice: dropped
          ? "The chart's release notes may say what takes its place. If nothing does, remove it."
          : 'Correct its name or its indentation, or remove it.',
      }
    }
    case 'helm-missing':
      return {
        title: 'The helm program is not on PATH',
        message: `${who} could not be rendered without helm.`,
        advice:
          'Add a step that uses azure/setup-helm before this one, or install it from https://helm.sh/docs/intro/install/.',
      }
  }
}
