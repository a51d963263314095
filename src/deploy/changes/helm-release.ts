/** What a deploy changed through one HelmRelease. Helm logs no objects, and an upgrade leaves most of them alone. */
import type { VersionChange } from '../../findings.ts'
import { isReconciling, progressOf } from '../../flux/conditions.ts'
import { configIdsOf } from '../../flux/config.ts'
import { type FluxObject, type HistoryEntry, referenceId, refOf, timeOf } from '../../flux/objects.ts'
import { read } from '../../flux/reading.ts'
import { chartIdOf } from '../../flux/release.ts'
import { BRIEF_PASS_MS, type LayerChanges, type LayerEvidence, type LayerSighting, UNCHANGED } from './evidence.ts'
import { deletedByHelm, firstOfEach, implied, objectsOf, without } from './inventories.ts'
import { kindsIn, LIKELY_KINDS, search, workloadKindsIn, writesSince } from './writes.ts'

export type Snapshot = HistoryEntry & { version?: number; status?: string; chartName?: string; chartVersion?: string }

/** Newest first. */
export const snapshotsOf = (release: FluxObject | undefined): Snapshot[] => release?.status?.history ?? []

/** Helm is applying a release, or waiting for what it applied. */
export const isReleasing = (release: FluxObject): boolean =>
  isReconciling(release) && /^Running '(?:install|upgrade)'/.test(progressOf(release))

export const targetNamespaceOf = ({ metadata, spec }: FluxObject): string | undefined =>
  (spec as { targetNamespace?: string } | undefined)?.targetNamespace ?? metadata.namespace

export function releaseChanges({ id, object, before, seenAt }: LayerSighting, evidence: LayerEvidence): LayerChanges {
  const { period, now } = evidence
  const { since } = period
  const chartSource = object.spec?.chart?.spec?.sourceRef
  const isOwn = ({ version, lastDeployed }: Snapshot) =>
    timeOf(lastDeployed) > since ||
    // In the second that the deploy arrived, a release is its doing only if it changed what the release is made from.
    (timeOf(lastDeployed) === since &&
      version === snapshotsOf(object)[0]?.version &&
      ((before && version !== snapshotsOf(before)[0]?.version) ||
        (chartSource && referenceId(object, chartSource) === period.source) ||
        [id, chartIdOf(object) ?? id, ...configIdsOf(object)].some(evidence.mayHaveChanged)))
  const own = snapshotsOf(object).filter(isOwn)
  if (own.length === 0 && !isReleasing(object)) return UNCHANGED
  if (own.length === 0 && now < seenAt + BRIEF_PASS_MS)
    return { ...UNCHANGED, isSilent: true, recheckAt: seenAt + BRIEF_PASS_MS }

  const previous = [...snapshotsOf(object), ...snapshotsOf(before)].find((it) => !isOwn(it) && it.status !== 'failed')
  const isInstall = !previous && (own.at(-1)?.version ?? 1) === 1
  const release = {
    action: isInstall ? 'created' : 'changed',
    object: refOf(object),
    layer: id,
    versions: chartChange(object, previous),
  } as const
  const wasSeen = isInstall || (before?.status?.inventory !== undefined && !snapshotsOf(before).some(isOwn))
  const [held, heldBefore] = [objectsOf(object), objectsOf(before)]
  const told =
    wasSeen && !isReleasing(object)
      ? [...implied('created', without(held, heldBefore), id), ...deletedByHelm(without(heldBefore, held), id)]
      : []
  if (object.spec?.kubeConfig) return { changes: [release, ...told], gaps: ['other-cluster'], refusals: [] }

  // The inventory, which came with Flux 2.8, is that of the last release that succeeded.
  const { phase } = read(object)
  const guesses =
    phase === 'ready' ? (object.status?.inventory ? [] : LIKELY_KINDS) : workloadKindsIn(targetNamespaceOf(object))
  const known = kindsIn(held)
  const kinds = [...known, ...guesses.filter(({ kind }) => !known.some((it) => it.kind === kind))]
  const written = search(evidence, kinds, !isReconciling(object))
  const isTied = own.length > 0 && timeOf(previous?.lastDeployed) === since && timeOf(own.at(-1)?.lastDeployed) > since
  return {
    changes: [release, ...firstOfEach([...told, ...writesSince(written, isTied ? since + 1000 : since, id)])],
    gaps: wasSeen ? [] : ['unseen-before'],
    refusals: written.refusals,
    since,
    pending: written.pending,
  }
}

/** After a rollback the newest snapshot has the old chart again, so the attempt is what tells of the change. */
function chartChange(release: FluxObject, previous: Snapshot | undefined): VersionChange[] | undefined {
  const [latest] = snapshotsOf(release)
  const name = latest?.chartName ?? release.metadata.name
  const to = release.status?.lastAttemptedRevision ?? latest?.chartVersion
  const from = previous?.chartVersion
  return to && to !== from ? [{ of: 'chart', name, ...(from && { from }), to }] : undefined
}
