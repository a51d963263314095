/** Words the `reconcile` errors for layers that can't start or finish a pass. */
import type { DeployOptions } from '../../deploy/options.ts'
import type { FailureProblem, Problem } from '../../deploy/state/standing.ts'
import { type FluxObject, isLayerKind, pauseAnnotationOf, refOfId, shortName } from '../../flux/objects.ts'
import type { PlacedFinding } from '../../locate/place.ts'
import { elapsed } from '../../words.ts'
import { exclusionOf } from '../advice.ts'
import { flux } from '../commands.ts'
import type { SourceProblem } from './source.ts'

export type LayerProblem = Problem & { code: Exclude<Problem['code'], (FailureProblem | SourceProblem)['code']> }

export function layerFinding(
  problem: LayerProblem,
  object: FluxObject | undefined,
  options: DeployOptions,
): PlacedFinding {
  const { id, code } = problem
  const common = { check: 'reconcile', code, severity: 'error' } as const
  if (code === 'selection-empty') return { ...common, class: 'usage', ...emptySelection(problem) }
  const placed = { ...common, class: 'real' as const, object: refOfId(id), places: [{ object: refOfId(id) }] }
  switch (code) {
    case 'dependency-missing':
      return {
        ...placed,
        title: `${id} depends on ${shortName(problem.dependency)}, which does not exist`,
        message: `${problem.dependency} was not found, and nothing that could create it is still running, so ${id} can never start.`,
        advice: 'Correct its spec.dependsOn, or add the missing object.',
      }
    case 'dependency-circular':
      return {
        ...placed,
        title: `${id} is part of a circular dependency`,
        message: `Each of these waits for the next, so none can start: ${[...problem.cycle, id].join(' → ')}.`,
        advice:
          'Break the cycle: remove one of these from spec.dependsOn. A parent with spec.wait depends on its children.',
      }
    case 'dependency-stuck': {
      const { dependant, cause, failure } = problem
      const state = cause ? `is failing: ${cause.summary}` : 'is suspended'
      return {
        ...placed,
        class: cause && cause.class !== 'real' ? 'infrastructure' : 'real',
        title: `The dependency ${id} ${state}`,
        message: `${dependant} can't start until ${id} is Ready. Flux waits for a dependency whether or not the gate judges it.`,
        advice: `${cause?.advice ?? resumeAdvice(id, options)} ${exclusionOf(dependant)}`.trim(),
        evidence: failure && [`${failure.reason}: ${failure.message}`],
        cause: cause?.cause,
      }
    }
    case 'source-not-found':
      return {
        ...placed,
        title: `The source ${problem.source} does not exist`,
        message: `${id} can never deploy without ${problem.source}, and nothing that could create that is still running.`,
        advice: `Correct its spec.sourceRef, or add the missing source. ${exclusionOf(id)}`,
        cause: 'missing-source',
      }
    case 'child-missing':
      return {
        ...placed,
        title: `${id} does not exist`,
        message: `${problem.parent} has ${id} in its inventory, but a fresh pass of that layer did not bring it back.`,
        advice: `Find what deletes it, or whether it is marked for Flux to ignore. ${exclusionOf(id)}`,
      }
    case 'deletion-stuck':
      return {
        ...placed,
        title: `${id} is stuck in deletion`,
        message: `${id} has been terminating for over ${elapsed(options.retryWindowMs)}, held by the finalizers ${object?.metadata.finalizers?.join(', ')}. What it deployed may still be running.`,
        advice: `Read its controller's log for the delete that fails, and mend that. ${exclusionOf(id)}`.trim(),
      }
    case 'suspended':
      return {
        ...placed,
        title: `${id} is suspended`,
        message: `Flux will not bring ${id} to this revision until it is resumed.`,
        advice: `${resumeAdvice(id, options)} ${exclusionOf(id)}`.trim(),
      }
  }
}

export function resumeAdvice(id: string, { context }: DeployOptions): string {
  const object = refOfId(id)
  if (isLayerKind(object.kind)) return `Resume it with ${flux('resume', object, context)}.`
  const annotation = pauseAnnotationOf(object.kind)
  return `Resume it by removing ${annotation ? `its annotation ${annotation}` : 'spec.suspend'}.`
}

function emptySelection({ id, input, patterns }: Problem & { code: 'selection-empty' }) {
  const among =
    input === 'kustomizations' ? `Kustomization on ${id}` : 'HelmRelease that the selected Kustomizations apply'
  const subject = patterns.length > 0 ? `${patterns.join(', ')} in \`${input}\`` : `the selection in \`${input}\``
  return {
    title: `The input ${input} matches nothing`,
    message: `Nothing matches ${subject}: it selects no ${among}.`,
    advice: `Compare \`${input}\` and \`source\` with what \`flux get ${input.replace('-', '')} -A\` lists. Patterns are namespace/name globs.`,
  }
}
