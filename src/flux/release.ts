import { posix } from 'node:path'
import type { VersionChange } from '../findings.ts'
import { conditionOf, isReconciling, progressOf } from './conditions.ts'
import { type Artifact, type ChartSpec, type FluxObject, type HistoryEntry, referenceId, timeOf } from './objects.ts'

/** The object that serves a release's chart: its `chartRef`, or the HelmChart made from its template. */
export function chartIdOf(release: FluxObject): string | undefined {
  const { chartRef, chart } = release.spec ?? {}
  if (chartRef) return referenceId(release, chartRef)
  const { namespace, name } = release.metadata
  const repository = chart?.spec?.sourceRef
  return repository && referenceId(release, { ...repository, kind: 'HelmChart', name: `${namespace}-${name}` })
}

/** Whether a file of a source is at or below a path of a spec, however that path is spelled. */
export const isInPath = (file: string, path: string): boolean =>
  posix.join('/', file, '/').startsWith(posix.join('/', path, '/'))

/** Whether a chart in Git is packaged from this file of its source. */
export const isChartFile = ({ chart = '', valuesFiles = [] }: ChartSpec, file: string): boolean =>
  [chart, ...valuesFiles].some((path) => isInPath(file, path))

/** Whether the release's last attempt used this artifact. Undefined when its status doesn't tell. */
export function attempted({ status }: FluxObject, { revision }: Pick<Artifact, 'revision'>): boolean | undefined {
  const isDigest = revision.includes(':')
  const last = isDigest ? status?.lastAttemptedRevisionDigest : status?.lastAttemptedRevision
  return last ? revision === last || revision.endsWith(`@${last}`) : undefined
}

const exactVersion = (text = '') => /^v?(\d+\.\d+\.\d+(?:-[\w.-]+)?)(?:\+.*)?$/.exec(text)?.[1]

/** Whether a pass for the present spec took another version than the one that it names. Only a HelmRepository has a choice. */
export function missedPinnedVersion({ metadata, spec, status }: FluxObject): boolean {
  const { sourceRef, version } = spec?.chart?.spec ?? {}
  if (sourceRef?.kind !== 'HelmRepository' || status?.lastAttemptedGeneration !== metadata.generation) return false
  const [pinned, taken] = [version, status?.lastAttemptedRevision].map(exactVersion)
  return pinned !== undefined && taken !== undefined && pinned !== taken
}

/** Whether helm-controller will try again by itself, a limited number of times. */
export function hasRetriesLeft(release: FluxObject): boolean {
  const { spec, status = {} } = release
  // Released is written with the failure, and `lastAttemptedReleaseAction` only after it.
  const named = /^(?:Install|Upgrade)/.exec(conditionOf(release, 'Released')?.reason ?? '')?.[0].toLowerCase()
  const installing = (named ?? status.lastAttemptedReleaseAction) === 'install'
  const action = installing ? spec?.install : spec?.upgrade
  const retries = action?.remediation?.retries ?? 0
  if (retries <= 0 || action?.strategy?.name === 'RetryOnFailure') return false
  const { failures = 0, installFailures = 0, upgradeFailures = 0 } = status
  // An attempt that stores no release, such as a render error, spends no retry and would be repeated for ever.
  const uncounted = failures - installFailures - upgradeFailures
  // The counts are written after the conditions, so they may be behind until the next step has begun.
  const countsMayLag = isReleasing(release)
  return (countsMayLag || (installing ? installFailures : upgradeFailures) <= retries) && uncounted <= retries
}

const REMEDIATED = { RollbackSucceeded: 'rollback', UninstallSucceeded: 'uninstall' } as const

/** How Helm has undone a failed release, or is about to. It begins at once, but may take minutes to report. */
export function remediationOf(release: FluxObject): 'rollback' | 'uninstall' | undefined {
  if (release.kind !== 'HelmRelease') return undefined
  const remediated = conditionOf(release, 'Remediated')
  if (remediated) return REMEDIATED[remediated.reason as keyof typeof REMEDIATED]
  const hasFailed = ['Released', 'TestSuccess'].some((type) => conditionOf(release, type)?.status === 'False')
  if (!hasFailed || !isReconciling(release)) return undefined
  const isInstall = conditionOf(release, 'Released')?.reason?.startsWith('Install')
  const remediation = (isInstall ? release.spec?.install : release.spec?.upgrade)?.remediation ?? {}
  if (!(remediation.remediateLastFailure ?? (!isInstall && (remediation.retries ?? 0) > 0))) return undefined
  return isInstall || remediation.strategy === 'uninstall' ? 'uninstall' : 'rollback'
}

/** Whether Helm has yet to finish uninstalling a release that ran until its upgrade failed. */
export function isUninstallingUpgrade(release: FluxObject): boolean {
  const { failures = 0, upgradeFailures = 0 } = release.status ?? {}
  // An attempt that stores no release, such as a render error, is no upgrade failure and is never undone.
  const isUpgrade = conditionOf(release, 'Released')?.reason?.startsWith('Upgrade') && failures === upgradeFailures
  return Boolean(isUpgrade) && remediationOf(release) === 'uninstall' && !conditionOf(release, 'Remediated')
}

export const lastDeployedAt = (release: FluxObject): number => timeOf(release.status?.history?.[0]?.lastDeployed)

export type Snapshot = HistoryEntry & { version?: number; status?: string; chartName?: string; chartVersion?: string }

/** A release's history, newest first. */
export const snapshotsOf = (release: FluxObject | undefined): Snapshot[] => release?.status?.history ?? []

/** Helm is applying a release, or waiting for what it applied. */
export const isReleasing = (release: FluxObject): boolean =>
  isReconciling(release) && /^Running '(?:install|upgrade)'/.test(progressOf(release))

/** After a rollback the newest snapshot has the old chart again, so the attempt is what tells of the change. */
export function chartChange(release: FluxObject, previous: Snapshot | undefined): VersionChange[] | undefined {
  const [latest] = snapshotsOf(release)
  const name = latest?.chartName ?? release.metadata.name
  const to = release.status?.lastAttemptedRevision ?? latest?.chartVersion
  const from = previous?.chartVersion
  return to && to !== from ? [{ of: 'chart', name, ...(from && { from }), to }] : undefined
}
