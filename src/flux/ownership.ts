/** What Flux and Helm own, leave alone, prune and keep, and which kinds hold data. Both wings ask here. */
import type { ObjectRef } from '../findings.ts'
import type { Metadata } from '../kube/cluster.ts'
import { at } from '../repo/values.ts'
import { FLUX_GROUPS, type FluxObject, labelledOwner } from './objects.ts'

export const CLAIM = { group: '', kind: 'PersistentVolumeClaim' }

/** Deleting one of these loses data, which no revert brings back. */
export const DATA_KINDS = [
  CLAIM,
  { group: '', kind: 'PersistentVolume' },
  { group: '', kind: 'Namespace' },
  { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' },
]

export const holdsData = (ref: Pick<ObjectRef, 'group' | 'kind'>): boolean =>
  DATA_KINDS.some(({ group, kind }) => kind === ref.kind && group === (ref.group ?? group))

/** The field manager under which each kind of applier writes. */
export const FIELD_MANAGERS = { Kustomization: 'kustomize-controller', HelmRelease: 'helm-controller' } as const
export type ApplierKind = keyof typeof FIELD_MANAGERS

/** The id of the Kustomization, or of the HelmRelease, that last applied an object, going by its labels. */
export const applierIdOf = (metadata: Metadata, kind: ApplierKind): string | undefined =>
  labelledOwner({ metadata }, kind, FLUX_GROUPS[kind])

/** Selects the objects that a Kustomization or HelmRelease applied last. */
export const labelSelectorOf = ({ group, namespace, name }: ObjectRef): string =>
  `${group}/name=${name},${group}/namespace=${namespace}`

/** kustomize-controller takes its annotations as labels too, and their values in any case. */
export const isMarked = ({ labels, annotations }: Metadata, key: string, value: string): boolean =>
  [labels, annotations].some((marks) => String(marks?.[`${FLUX_GROUPS.Kustomization}/${key}`]).toLowerCase() === value)

const isIgnored = (metadata: Metadata): boolean =>
  isMarked(metadata, 'reconcile', 'disabled') || isMarked(metadata, 'ssa', 'ignore')

/** Whether kustomize-controller would leave the live object as it is, whatever the manifest says. */
export const isSkippedOnApply = (manifest: Metadata, live?: Metadata): boolean =>
  isIgnored(manifest) || (live !== undefined && (isIgnored(live) || isMarked(manifest, 'ssa', 'ifnotpresent')))

/** Whether the live object tells kustomize-controller not to delete it. */
export const isExemptFromPrune = (metadata: Metadata): boolean =>
  isIgnored(metadata) || isMarked(metadata, 'prune', 'disabled')

export const HOOK = 'helm.sh/hook'
export const RESOURCE_POLICY = 'helm.sh/resource-policy'

/** An upgrade asks this of the live object, to the letter. An uninstall asks the stored manifest, in any case. */
export function isKeptByHelm({ annotations }: Metadata, action: 'upgrade' | 'uninstall' = 'uninstall'): boolean {
  const policy = String(annotations?.[RESOURCE_POLICY])
  return (action === 'upgrade' ? policy : policy.trim().toLowerCase()) === 'keep'
}

/** Whether a Kustomization deletes what leaves its build. It may, if a variable that we can't read decides. */
export const prunes = ({ spec }: FluxObject): boolean => Boolean(at(spec, 'prune'))

/** Whether deleting a Kustomization or a HelmRelease deletes what it applied. */
export function deletesOnRemoval(applier: FluxObject): boolean {
  const { suspend, deletionPolicy = 'MirrorPrune' } = applier.spec ?? {}
  if (suspend) return false
  if (applier.kind === 'HelmRelease') return true
  return deletionPolicy === 'MirrorPrune' ? prunes(applier) : deletionPolicy !== 'Orphan'
}

/** The annotation that keeps an object which this Kustomization or HelmRelease would delete. */
export const keepAnnotationFor = (applierId: string): string =>
  applierId.startsWith('HelmRelease/') ? `${RESOURCE_POLICY}: keep` : `${FLUX_GROUPS.Kustomization}/prune: disabled`
