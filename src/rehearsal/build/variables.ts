/** The variables of `postBuild`. The flux program reads none from a cluster in a dry run, so it is handed them all. */
import type { Reference } from '../../flux/objects.ts'
import { at, isMapping, listOf } from '../../repo/values.ts'
import { type Files, readFile } from '../source/files.ts'
import { standInFor } from './unknown.ts'

/** The data of a ConfigMap in the layer's namespace. */
export type ConfigMapReader = (name: string) => Promise<Record<string, string> | 'unreadable' | undefined>

export interface Variables {
  known: Record<string, string>
  /** A Secret, or a ConfigMap that we can't read, may set any other. */
  open: boolean
  /** A ConfigMap that is needed and absent. */
  missing?: string
}

export async function variablesOf(spec: unknown, read: ConfigMapReader): Promise<Variables> {
  const variables: Variables = { known: {}, open: false }
  const references = listOf(at(spec, 'postBuild', 'substituteFrom')).filter(isMapping)
  for (const { kind, name, optional } of references as unknown as (Reference & { optional?: boolean })[]) {
    const data = kind === 'ConfigMap' ? await read(name) : 'unreadable'
    if (data === 'unreadable') variables.open = true
    else if (!data && !optional) variables.missing ??= name
    else {
      for (const [key, value] of Object.entries(data ?? {})) {
        variables.known[key] = String(value).startsWith('ENC[') ? standInFor(key) : String(value)
      }
    }
  }
  Object.assign(variables.known, at(spec, 'postBuild', 'substitute'))
  return variables
}

/** With a stand-in for each variable that the layer uses and that only a Secret could set. */
export function substitutions({ known, open }: Variables, spec: unknown, files: Files): Record<string, string> {
  const texts = open ? [JSON.stringify(spec), ...[...files.values()].map(readFile)] : []
  const used = texts.flatMap((text) => [...text.matchAll(/\$\{#?([A-Za-z_]\w*)/g)].map(([, name = '']) => name))
  // A flux program older than this strategy substitutes only if there is a variable.
  if (at(spec, 'postBuild', 'substituteStrategy') === 'Always') used.push('_')
  return { ...Object.fromEntries(used.map((name) => [name, standInFor(name)])), ...known }
}
