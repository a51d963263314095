/** Commands for a finding's advice. Pasted, each must reach the object meant, in the cluster that was judged. */
import type { ObjectRef } from '../findings.ts'
import type { Resource } from '../kube/cluster.ts'

const shellWord = (word: string) => (/^[\w.:@/=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)

/** `context` is the input of that name. */
function command(words: string[], { namespace }: ObjectRef, context: string | undefined, flags: string[] = []): string {
  const scope = [namespace ? ['-n', namespace] : [], context ? ['--context', context] : []].flat()
  return `\`${[...words, ...scope, ...flags].map(shellWord).join(' ')}\``
}

export function kubectl(
  verb: string,
  { object, resource }: { object: ObjectRef; resource?: Resource },
  context: string | undefined,
): string {
  const type = resource ? [resource.plural, resource.group].filter(Boolean).join('.') : object.kind.toLowerCase()
  return command(['kubectl', verb, type, object.name], object, context)
}

export const flux = (verb: string, object: ObjectRef, context: string | undefined, ...flags: string[]): string =>
  command(['flux', verb, object.kind.toLowerCase(), object.name], object, context, flags)

/** A container that has restarted has its crash in the log of the run before. */
export const kubectlLogs = (
  pod: ObjectRef,
  container: { name: string; restarted: boolean },
  context: string | undefined,
): string =>
  command(['kubectl', 'logs', pod.name], pod, context, [
    '-c',
    container.name,
    ...(container.restarted ? ['--previous'] : []),
  ])
