/** What the builds themselves say, before any object is tried. */
import { conditionOf } from '../../flux/conditions.ts'
import type { Retrier } from '../attempt/retrier.ts'
import { isBuilt } from '../build/builder.ts'
import { withVariables } from '../build/unknown.ts'
import type { Lines } from '../lines.ts'
import type { Trouble } from '../outcome.ts'
import type { LayerPlan } from '../plan.ts'

/** The end of a wrapped error is its cause. Paths and line numbers differ from one build to the next. */
const gistOf = (message: string): string =>
  message
    .trim()
    .replace(/;$/, '')
    .replace(/\S*\/|line \d+/g, '')
    .split(': ')
    .slice(-2)
    .join()

/** Flux reports the same error of the live layer. */
export function isFailingWith({ live }: Pick<LayerPlan, 'live'>, message: string): boolean {
  const ready = live && conditionOf(live, 'Ready')
  return ready?.status === 'False' && gistOf(ready.message ?? '') === gistOf(message)
}

export function buildTroubles(plan: LayerPlan, retrier: Retrier, lines: Lines): Trouble[] {
  const { id: layer, next, base, applied } = plan
  if (isBuilt(next)) {
    const { unset: name } = next
    const isNew = name && !(isBuilt(base) && base.unset === name)
    return isNew ? [{ code: 'variable-unset', layer, name, location: lines.ofVariable(plan, name) }] : []
  }
  if ('skipped' in next) return []
  const { message } = next.failure
  const onBase = base && 'failure' in base && gistOf(base.failure.message) === gistOf(message)
  return [
    {
      // Flux built the base, so it is our build that falls short: of a key, say, or of access to a remote base.
      code: onBase && applied ? 'layer-not-built' : 'build-failed',
      layer,
      message: withVariables(message),
      cause: retrier.classify(next.failure),
      alreadyFailing: !applied && (onBase ?? isFailingWith(plan, message)),
      location: lines.ofBuildError(plan, message),
    },
  ]
}

/** A layer that Flux has given up on, for a reason that no dry run shows. */
export function standingFailure({ id, live }: LayerPlan): Trouble[] {
  const ready = live && conditionOf(live, 'Ready')
  if (ready?.status !== 'False' || ready.reason === 'DependencyNotReady') return []
  return [{ code: 'layer-failing', layer: id, message: `${ready.reason}: ${ready.message}`, alreadyFailing: true }]
}
