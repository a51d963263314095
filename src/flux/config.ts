import { type FluxObject, referenceId, timeOf } from './objects.ts'

/** The ConfigMaps and Secrets that a release takes values from, or a Kustomization variables. */
export const configIdsOf = (object: FluxObject): string[] =>
  (object.spec?.valuesFrom ?? object.spec?.postBuild?.substituteFrom ?? []).map(({ kind, name }) =>
    referenceId(object, { kind, name }),
  )

/** Since when a Kustomization has applied the same manifests, by its history. NaN if that doesn't tell. */
export function unchangedSince({ status }: FluxObject): number {
  const [latest, ...others] = status?.history ?? []
  const since = timeOf(latest?.firstReconciled)
  // A revert reuses the entry of the manifests that it brings back.
  const wasInterrupted = others.some((it) => it.digest !== latest?.digest && timeOf(it.lastReconciled) >= since)
  const isCurrent = latest?.metadata?.revision === status?.lastAttemptedRevision
  return isCurrent && !wasInterrupted ? since : Number.NaN
}

/** How many different sets of manifests a Kustomization has begun to apply since a time, as far as its history tells. */
export const changesSince = (layer: FluxObject | undefined, time: number): number =>
  new Set(layer?.status?.history?.filter((it) => timeOf(it.firstReconciled) >= time).map((it) => it.digest)).size
