/** The variables of `postBuild`. The flux program reads none from a cluster in a dry run, so it is handed them all. */
import type { Reference } from '../../flux/objects.ts'
import { at, isMapping, listOf } from '../../repo/values.ts'
import { type Files, readFile } from '../source/files.ts'
import type { Inputs } from './inputs.ts'
import { hasStandIn, standInFor } from './stand-ins.ts'

/** The data of a ConfigMap in the layer's namespace. */
export type ConfigMapReader = (name: string) => Promise<Record<string, string> | 'unreadable' | undefined>

export interface Variables {
  known: Record<string, string>
  /** The layer also reads a Secret, or a ConfigMap that we can't read, so any variable that is not known may be set. */
  hasUnreadSource: boolean
  /** The name of a ConfigMap that is required, and does not exist. */
  missing?: string
}

export async function variablesOf(spec: unknown, read: ConfigMapReader): Promise<Variables> {
  const variables: Variables = { known: {}, hasUnreadSource: false }
  const references = listOf(at(spec, 'postBuild', 'substituteFrom')).filter(isMapping)
  for (const { kind, name, optional } of references as unknown as (Reference & { optional?: boolean })[]) {
    const data = kind === 'ConfigMap' ? await read(name) : 'unreadable'
    if (data === 'unreadable') variables.hasUnreadSource = true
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

/** The variables to hand to flux: the known ones, and a stand-in for each variable that the layer uses and that only a Secret could set. */
export function substitutions(
  { known, hasUnreadSource }: Variables,
  spec: unknown,
  files: Files,
): Record<string, string> {
  const used = (hasUnreadSource ? textsOf(spec, files) : []).flatMap(namesIn)
  // A flux program older than this strategy substitutes only if there is a variable.
  if (at(spec, 'postBuild', 'substituteStrategy') === 'Always') used.push('_')
  return { ...Object.fromEntries(used.map((name) => [name, standInFor(name)])), ...known }
}

const textsOf = (spec: unknown, files: Files): string[] => [JSON.stringify(spec), ...[...files.values()].map(readFile)]
const namesIn = (text: string): string[] => [...text.matchAll(/\$\{#?([A-Za-z_]\w*)/g)].map(([, name = '']) => name)

/** An escaped `$`, or an expression that measures, cuts or alters a value. A default leaves a stand-in whole. */
const OPERATION = /\$\$|\$\{(?:#\w+|\w+(?:,,?|\^\^?|(?:[#%/]|:(?![-=+?]))(?:\$\{[^{}]{1,200}\}|[^{}]){1,200}))\}/g

/** Puts a stand-in for each operation on an unknown value, since `${ID:0:6}` would cut one into a value that looks real. */
export function withoutUnknownOperations(text: string, { known, hasUnreadSource }: Variables): string {
  const isUnknown = (name: string) => (Object.hasOwn(known, name) ? hasStandIn(String(known[name])) : hasUnreadSource)
  return text.replace(OPERATION, (expression) => {
    const unknown = namesIn(expression).find(isUnknown)
    return unknown ? standInFor(unknown) : expression
  })
}

/** Whether the layer's stand-ins can only be chosen from what it builds, and not from its files. */
export function needsBuildBeforeSubstituting(variables: Variables, spec: unknown, inputs: Inputs): boolean {
  if (!variables.hasUnreadSource && !hasStandIn(JSON.stringify(variables.known))) return false
  return (
    inputs.readsRemotely ||
    textsOf(spec, inputs.files).some((text) => withoutUnknownOperations(text, variables) !== text)
  )
}
