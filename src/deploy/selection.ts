import picomatch from 'picomatch/posix.js'
import { shortName } from '../flux/objects.ts'
import type { Selection } from '../settings/settings.ts'
import type { DeployOptions } from './options.ts'
import type { Problem } from './rules/problem.ts'

export interface Selector {
  has(id: string): boolean
  /** The `include` patterns that none of these objects matches. */
  unmatched(ids: string[]): string[]
}

export function selector(selection: Selection | 'none'): Selector {
  if (selection === 'none') return { has: () => false, unmatched: () => [] }
  const compile = (glob: string) => {
    const matches = picomatch(glob, { dot: true })
    return { glob, matches: (id: string) => matches(shortName(id)) }
  }
  const include = selection.include.map(compile)
  const exclude = selection.exclude.map(compile)
  const matchesAny = (patterns: typeof include, id: string) => patterns.some(({ matches }) => matches(id))
  return {
    has: (id) => (include.length === 0 || matchesAny(include, id)) && !matchesAny(exclude, id),
    unmatched: (ids) => include.filter(({ matches }) => !ids.some(matches)).map(({ glob }) => glob),
  }
}

/** The namespaces that a selection is confined to, if it spells them all out. */
export function namespacesOf({ include }: Selection): string[] | undefined {
  const namespaces = include.map((glob) => glob.split('/')[0] ?? '')
  return include.length > 0 && namespaces.every((name) => /^[a-z\d-]+$/.test(name))
    ? [...new Set(namespaces)]
    : undefined
}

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
