/** What the builds say of whole layers and releases, before any object is tried. */
import { conditionOf } from '../../flux/conditions.ts'
import { type FluxObject, objectId, refOf, sourceIdOf } from '../../flux/objects.ts'
import { groupBy } from '../../lists.ts'
import { type AffectedLayer, appliedBuild } from '../build/affected-layer.ts'
import { isBuilt } from '../build/builder.ts'
import { namesOf } from '../build/helm/recipe.ts'
import type { Builds } from '../build/index.ts'
import type { AffectedRelease } from '../build/releases.ts'
import { hasStandIn, withVariables } from '../build/stand-ins.ts'
import type { Problem } from '../problems.ts'
import type { Retrier } from '../retrier.ts'
import type { Current } from '../view.ts'
import { isRemote } from './appliers.ts'
import { crdsLeftBehind } from './crds.ts'

/** The cause at the end of a wrapped error, less the paths and line numbers, which differ from build to build. */
const causeIn = (message: string): string =>
  message
    .trim()
    .replace(/(;|( <nil>)+)$/, '')
    .replace(/\S*\/|line \d+/g, '')
    .split(': ')
    .slice(-2)
    .join()

/** Whether Flux reports this same error of a live layer or release. */
export function isFailingWith(live: FluxObject | undefined, message: string): boolean {
  const ready = live && conditionOf(live, 'Ready')
  return ready?.status === 'False' && causeIn(ready.message ?? '') === causeIn(message)
}

export function buildProblems(affected: AffectedLayer, retrier: Retrier): Problem[] {
  const { id: layer, live, next, base, applied } = affected
  if (isBuilt(next)) {
    const { unset: name } = next
    const isNew = name && appliedBuild(affected)?.unset !== name
    return isNew ? [{ code: 'variable-unset', layer, name, places: [{ variable: name, layer }] }] : []
  }
  if ('skipped' in next) return []
  const { message } = next.failure
  const failsOnBase = base && 'failure' in base && causeIn(base.failure.message) === causeIn(message)
  return [
    {
      // Flux built the base, so it is our build that lacks something, such as a key or access to a remote base.
      code: failsOnBase && applied ? 'layer-not-built' : 'build-failed',
      layer,
      message: withVariables(message),
      cause: retrier.classify(next.failure),
      alreadyFailing: !applied && (failsOnBase ?? isFailingWith(live, message)),
      places: [{ buildError: message, layer }],
    },
  ]
}

/** `mayAddApis` says that something in the change may install CRDs, which the chart was not rendered with. */
export async function releaseProblems(
  affected: AffectedRelease,
  current: Current,
  mayAddApis: boolean,
): Promise<Problem[]> {
  const { layer, release, recipe, base, next, unreadValues, unreleasedEdit } = affected
  const about = { layer, object: refOf(release) }
  const problems = unreadValues.map(
    (value): Problem => ({ ...about, code: 'value-unread', value, places: value.places }),
  )
  if ('failure' in next) {
    const { failure } = next
    // No line of a chart that is gone could be to blame, so the field that names it is.
    const places = failure.cause === 'missing-path' ? failure.places.slice(0, 1) : failure.places
    const alreadyFailing = base && 'failure' in base && causeIn(base.failure.message) === causeIn(failure.message)
    problems.push({
      ...about,
      code: failure.code,
      failure,
      alreadyFailing,
      unproven: failure.dependsOnApis && mayAddApis,
      places,
    })
  }
  if ('helmMissing' in next && next.helmMissing) problems.push({ ...about, code: 'helm-missing', places: [] })
  const { path, versionAt } = recipe.chart.inRepository ?? {}
  if (unreleasedEdit && path)
    problems.push({
      ...about,
      code: 'chart-not-released',
      path,
      places: [{ object: about.object }],
      location: versionAt,
    })
  const crds = await crdsLeftBehind(affected, current)
  if (crds.length > 0) problems.push({ ...about, code: 'crds-not-upgraded', crds, places: [{ object: about.object }] })
  return problems
}

/** Where Helm keeps the release that a HelmRelease acts on in this cluster, if it acts and we can tell. */
function storageOf(release?: FluxObject): string | undefined {
  if (!release || release.spec?.suspend || isRemote(release)) return undefined
  const { storageNamespace, releaseName } = namesOf(release)
  const storage = `${storageNamespace}/${releaseName}`
  return hasStandIn(storage) ? undefined : storage
}

/** The HelmReleases that would start to act on another's Helm release. Each upgrade then deletes what the other made. */
export function releaseNameProblems({ releases, liveAppliers }: Builds): Problem[] {
  const shared = groupBy([...releases.after.values()].filter(storageOf), (it) => storageOf(it) ?? '')
  return shared.flatMap((sharers) =>
    sharers.flatMap((release): Problem[] => {
      const [id, object] = [objectId(release), refOf(release)]
      const [layer, rival] = [releases.affected.get(id)?.layer, sharers.find((it) => it !== release)]
      if (!layer || !rival || storageOf(liveAppliers.get(id)) === storageOf(release)) return []
      const places = [{ object, field: ['spec', 'releaseName'] }]
      return [{ code: 'release-name-taken', layer, object, rival: objectId(rival), places }]
    }),
  )
}

/**
 * Layers that would not deploy, for a reason that no dry run shows: they are suspended, or they fail now and the change
 * leaves them as they are. `changed` are the ids of the layers whose objects it alters. A layer in `accountedFor` is
 * altered itself, or has a problem already.
 */
export function stuckLayerProblems(builds: Builds, changed: Set<string>, accountedFor: Set<string>): Problem[] {
  const { after, layers, artifacts } = builds
  return [...layers].flatMap(([id, layer]): Problem[] => {
    if (changed.has(id))
      return after.affected.get(id)?.layer.spec?.suspend ? [{ code: 'layer-suspended', layer: id, places: [] }] : []
    const live = after.liveLayers.get(id)
    const ready = live && artifacts.has(sourceIdOf(layer) ?? '') ? conditionOf(live, 'Ready') : undefined
    if (ready?.status !== 'False' || ready.reason === 'DependencyNotReady' || accountedFor.has(id)) return []
    const message = `${ready.reason}: ${ready.message}`
    return [{ code: 'layer-failing', layer: id, message, alreadyFailing: true, places: [] }]
  })
}
