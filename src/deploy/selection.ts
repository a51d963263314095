import type { DeployOptions } from './options.ts'
import type { Problem } from './rules/problem.ts'

export { type Selector, selector } from '../settings/selection.ts'

/** Having no releases is fine, but there must be a Kustomization, and every pattern must match something. */
export function emptySelections(
  { source: id, kustomizations, helmReleases }: DeployOptions,
  layers: string[],
): Problem[] {
  const code = 'selection-empty'
  const ofKind = (kind: string) => layers.filter((layer) => layer.startsWith(`${kind}/`))
  const selected = ofKind('Kustomization')
  const unmatched = kustomizations.unmatched(selected)
  if (selected.length === 0 || unmatched.length > 0) return [{ id, code, input: 'kustomizations', patterns: unmatched }]
  const patterns = helmReleases.unmatched(ofKind('HelmRelease'))
  return patterns.length > 0 ? [{ id, code, input: 'helm-releases', patterns }] : []
}
