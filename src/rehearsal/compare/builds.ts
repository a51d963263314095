/** What the builds themselves say, before any object is tried. */

import { type Change, idOf } from '../../findings.ts'
import { conditionOf } from '../../flux/conditions.ts'
import { sourceIdOf } from '../../flux/objects.ts'
import type { Retrier } from '../attempt/retrier.ts'
import { isBuilt } from '../build/builder.ts'
import { withVariables } from '../build/unknown.ts'
import type { Lines } from '../lines.ts'
import type { Trouble } from '../outcome.ts'
import { appliedBuild, type LayerPlan } from '../plan.ts'
import type { Planned } from '../planner.ts'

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
    const isNew = name && appliedBuild(plan)?.unset !== name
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

/** Layers that would not deploy for a reason that no dry run shows: a suspension, or a failure that stays as it is. */
export function standingTroubles(
  { future, layers, artifacts }: Planned,
  troubles: Trouble[],
  changes: Change[],
): Trouble[] {
  const changed = new Set(changes.map(({ layer }) => layer))
  return [...layers].flatMap(([id, layer]): Trouble[] => {
    if (changed.has(id))
      return future.plans.get(id)?.layer.spec?.suspend ? [{ code: 'layer-suspended', layer: id }] : []
    const live = future.liveLayers.get(id)
    const ready = live && artifacts.has(sourceIdOf(layer) ?? '') ? conditionOf(live, 'Ready') : undefined
    if (ready?.status !== 'False' || ready.reason === 'DependencyNotReady') return []
    if (troubles.some((it) => it.layer === id) || changes.some(({ object }) => idOf(object) === id)) return []
    return [{ code: 'layer-failing', layer: id, message: `${ready.reason}: ${ready.message}`, alreadyFailing: true }]
  })
}
