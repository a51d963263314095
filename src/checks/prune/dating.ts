import type { DeployOutcome } from '../../deploy/outcome.ts'
import { isOfDeploy } from '../../deploy/state/target.ts'
import type { Sighting } from './evidence.ts'

/**
 * An Event that repeats keeps its first revision, and one that was merged with others has none, so time counts too.
 * Flux's times are whole seconds, which puts the second of arrival inside the deploy.
 */
export function dater(deploy: DeployOutcome, all: Sighting[]): (sighting: Sighting, byRevision: boolean) => boolean {
  const { target } = deploy
  const hasRevision = ({ revisions }: Sighting) => revisions.some((revision) => isOfDeploy(deploy, revision))
  // A superseded commit arrived before the artifact that is served now.
  const earlier = target?.superseded
    ? all
        .filter(hasRevision)
        .map(({ at }) => at)
        .filter(Number.isFinite)
    : []
  const since = target && Math.floor(Math.min(target.arrivedAt, ...earlier) / 1000) * 1000
  return (sighting, byRevision) =>
    (byRevision && hasRevision(sighting)) || (since !== undefined && !(sighting.at < since))
}
