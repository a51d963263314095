/** Matches Flux objects against the globs of the `kustomizations` and `helm-releases` inputs. */
import picomatch from 'picomatch/posix.js'
import { shortName } from '../flux/objects.ts'
import type { Selection } from './settings.ts'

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
