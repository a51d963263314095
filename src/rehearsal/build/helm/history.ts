/** What a release's history, and the base, tell of the next thing that helm-controller would do with it. */
import type { FluxObject } from '../../../flux/objects.ts'
import { type Snapshot, snapshotsOf } from '../../../flux/release.ts'
import { at, textOf } from '../../../repo/values.ts'
import type { Origin } from './origin.ts'
import type { Packaged } from './packager.ts'
import { isVersion } from './program.ts'
import type { ReleaseRecipe } from './recipe.ts'

export interface RenderRequest {
  base?: ReleaseRecipe
  next: ReleaseRecipe
  /** The release with its status, if it is in the cluster. */
  live?: FluxObject
  /** The base is deployed and healthy, or there is no cluster to say otherwise. */
  running: boolean
}

/** With no history to read, a release is taken to have been upgraded before. */
const USUAL_REVISION = 2

const digestOf = (snapshot?: Snapshot) => textOf(at(snapshot, 'ociDigest'))
/** What follows the `+` in the version of a snapshot's chart. */
const buildMetadataOf = (snapshot?: Snapshot) => snapshot?.chartVersion?.split('+')[1]

export const deployedOf = (live?: FluxObject): Snapshot | undefined =>
  snapshotsOf(live).find(({ status }) => status === 'deployed' || status === 'superseded')

/** Helm's count of installs and upgrades, for the base and for the change. An install is the first. */
export function revisionsOf(
  { base, next, live, running }: RenderRequest,
  chartName: string,
): Record<'base' | 'next', number> {
  const [[latest], deployed] = [snapshotsOf(live), deployedOf(live)]
  const isInstalled = latest ? deployed : base && running
  if (!isInstalled) return { base: 1, next: 1 }
  // A release is uninstalled first if it changes its name, its namespaces or the name of its chart.
  const isMoved =
    base && (['releaseName', 'namespace', 'storageNamespace'] as const).some((it) => base[it] !== next[it])
  const mayRename = at(next.release.spec, 'upgrade', 'chartNameChangeStrategy') === 'InPlaceUpdate'
  const isRenamed = !mayRename && (deployed?.chartName ?? chartName) !== chartName
  return {
    base: deployed?.version ?? USUAL_REVISION,
    next: isMoved || isRenamed ? 1 : (latest?.version ?? USUAL_REVISION) + 1,
  }
}

/** A range or a moving tag may give a newer chart today, so the base is rendered with the one that is deployed. */
export function pinnedToDeployed(origin: Origin, deployed?: Snapshot): Origin {
  if (origin.kind === 'OCIRepository') {
    const { digest, semver, tag = '' } = origin.ref
    const isFloating = !digest && (semver || !isVersion(tag))
    return isFloating && digestOf(deployed) ? { ...origin, ref: { digest: digestOf(deployed) } } : origin
  }
  if (origin.kind !== 'HelmRepository' || isVersion(origin.version)) return origin
  const { chartName = '', chartVersion } = deployed ?? {}
  if (!chartVersion || !origin.name.endsWith(chartName)) return origin
  // With `valuesFiles`, Flux has added to the version that the repository lists.
  return { ...origin, version: origin.valuesFiles.length > 0 ? chartVersion.replace(/\+.*/, '') : chartVersion }
}

/** Whether Flux keeps the base's chart. One in Git is packaged again only for a new version or HelmChart spec. */
export function keepsChart(base: ReleaseRecipe, next: ReleaseRecipe): boolean {
  const facts = ({ origin }: ReleaseRecipe) => {
    if (!('kind' in origin) || origin.kind !== 'files' || origin.chart.everyRevision || origin.chart.missing)
      return undefined
    const { path, name, version } = origin.chart
    return version && JSON.stringify([path, name, version, origin.valuesFiles])
  }
  return facts(base) !== undefined && facts(base) === facts(next)
}

/** Whether helm-controller adds digests to versions, as it does unless `DisableChartDigestTracking` is on. */
export function tracksDigests(releases: FluxObject[]): boolean {
  const fromOci = releases.map((it) => snapshotsOf(it)[0]).filter(digestOf)
  return fromOci.length === 0 || fromOci.some((it) => digestOf(it)?.includes(`:${buildMetadataOf(it)}`))
}

/**
 * Flux adds to a chart's version its digest, its source's revision, or the generation of its HelmChart. The last two
 * are known only from `deployed`, the snapshot of this very chart, and are otherwise made up.
 */
export function versionOf({ chart, digest }: Packaged, origin: Origin, deployed?: Snapshot): string {
  const everyRevision = origin.kind === 'files' && origin.chart.everyRevision
  const madeUp = [everyRevision && '0'.repeat(12), origin.valuesFiles.length > 0 && '1'].filter(Boolean).join('.')
  const added = digest?.split(':')[1]?.slice(0, 12) ?? (madeUp && (buildMetadataOf(deployed) ?? madeUp))
  return added ? `${chart.version.replace(/^v|\+.*/g, '')}+${added}` : chart.version
}
