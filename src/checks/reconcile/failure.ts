/** Words the `reconcile` findings for Flux objects whose passes failed, or recovered. */

import type { ObjectState } from '../../deploy/state/object.ts'
import type { FailureProblem } from '../../deploy/state/standing.ts'
import { idOf, type ObjectRef } from '../../findings.ts'
import { failedObject, pruneFailures, unhealthyObjects } from '../../flux/failure-message.ts'
import { findInInventory } from '../../flux/inventory.ts'
import { type FluxObject, refOfId } from '../../flux/objects.ts'
import { type Group, groupBy } from '../../lists.ts'
import type { PlacedFinding } from '../../locate/place.ts'
import { capitalised, count, elapsed, someOf } from '../../words.ts'
import { ALREADY_FAILING, exclusionOf, pruneAdvice } from '../advice.ts'
import { flux } from '../commands.ts'
import { placesOf } from '../deploy-finding.ts'

const retriesText = (retries: number): string => count(retries, 'retry', 'retries')

/** The object that a failure names, with the API group that Flux's messages leave out. */
function culpritOf(message: string, layer: FluxObject | undefined): ObjectRef | undefined {
  const named = failedObject(message) ?? pruneFailures(message)[0]?.object ?? unhealthyObjects(message)[0]?.object
  return named && ((layer && findInInventory(layer, named)) ?? named)
}

/** Failures that one fix would end have the same key. */
export function sameCauseKey({ code, cause: { cause, summary }, failure }: FailureProblem): string {
  if (code === 'retries-exhausted' && failure.reason !== 'PruneFailed') return [code, summary].join()
  const missing = { 'missing-crd': /\bkind "[^"]{1,63}"/, 'missing-namespace': /\bnamespaces "[^"]{1,63}"/ }[cause]
  return [code, cause, missing?.exec(failure.message)?.[0] ?? failure.message].join()
}

interface FailureContext {
  object?: FluxObject
  /** The layer on whose behalf the object failed, or the object itself. */
  layerId: string
  alreadyFailing: boolean
  context?: string
}

export function failureFinding(
  problems: Group<FailureProblem>,
  { object, layerId, alreadyFailing, context }: FailureContext,
): PlacedFinding {
  const [problem] = problems
  const { id, failure, cause } = problem
  const ids = problems.map((it) => it.id)
  const who = `${someOf(ids, 5)}${layerId === id ? '' : `, which ${layerId} needs,`}`
  const culprit = culpritOf(failure.message, object)
  const on = culprit && problems.length === 1 && idOf(culprit) !== id ? ` on ${idOf(culprit)}` : ''
  const before = alreadyFailing ? ` ${ALREADY_FAILING}` : ''
  const reset =
    failure.kind === 'HelmRelease' &&
    failure.stalled &&
    `If the fix is outside Git, follow it with ${flux('reconcile', refOfId(id), context, '--reset')}.`
  const common = {
    check: 'reconcile' as const,
    severity: 'error' as const,
    advice: [
      failure.reason === 'PruneFailed' ? pruneAdvice(failure.message, cause) : cause.advice,
      reset,
      alreadyFailing && exclusionOf(layerId),
    ]
      .filter(Boolean)
      .join(' '),
    evidence: [`${failure.reason}: ${failure.message}`],
    object: refOfId(id),
    cause: cause.cause,
    ...(alreadyFailing && { alreadyFailing }),
  }
  if (problem.code === 'retries-exhausted') {
    const lasted = elapsed(problem.forMs)
    return {
      ...common,
      code: problem.code,
      class: 'infrastructure',
      title: `${capitalised(cause.summary)}, and that lasted ${lasted}`,
      message: `${who} kept failing${on} for ${lasted}, through ${retriesText(problem.retries)}: ${cause.summary} (${cause.cause}).${before}`,
      // The object that happened to be applied first is not at fault.
      places: [{ object: refOfId(id) }],
    }
  }
  const subject = problems.length > 1 ? count(problems.length, 'object') : id
  return {
    ...common,
    code: problem.code,
    class: 'real',
    title: `${subject} ${alreadyFailing ? 'was already failing' : 'failed'} because ${cause.summary}`,
    message: `${who} failed${on}: ${cause.summary} (${cause.cause}).${before}`,
    places: placesOf(failure.message, culprit, id),
  }
}

/** One warning for each cause that came and went. */
export function recoveryFindings(objects: ObjectState[]): PlacedFinding[] {
  const recoveries = objects.flatMap(({ id, attempts }) => attempts.recoveries.map((it) => ({ id, ...it })))
  return groupBy(recoveries, ({ cause }) => cause.cause).map((group) => {
    const [{ id, cause, failure }] = group
    const ids = [...new Set(group.map((it) => it.id))]
    const retries = group.reduce((sum, it) => sum + it.retries, 0)
    return {
      check: 'reconcile',
      code: 'recovered',
      severity: 'warning',
      title: `Recovered after ${cause.summary}`,
      message: `${someOf(ids, 5)} recovered after ${retriesText(retries)}. Before that, ${cause.summary} (${cause.cause}).`,
      advice: 'This change needs nothing. If it keeps happening, show this to whoever runs the cluster.',
      evidence: [`${failure.reason}: ${failure.message}`],
      object: refOfId(id),
      cause: cause.cause,
    }
  })
}
