import { type Finding, idOf } from '../../findings.ts'
import { ownerIdOf } from '../../flux/objects.ts'
import type { ApiError } from '../../kube/cluster.ts'
import { clusterFailure, OUTAGE_ADVICE } from '../cluster-failure.ts'
import { kubectl } from '../commands.ts'
import type { RetiredEntry, Survivor } from './list.ts'

const about = ({ object, location }: RetiredEntry) => ({ check: 'retired', object, location }) as const
const REAL = { severity: 'error', class: 'real' } as const

const command = (verb: string, survivor: Survivor) => kubectl(verb, survivor, survivor.kubeContext)

function statement({ object, reason }: RetiredEntry, state: string): string {
  return `${idOf(object)} is retired, but ${state}.${reason ? ` Reason for retiring it: ${reason.replace(/(?<![.!?])$/, '.')}` : ''}`
}

/** `refusal` says why `sweep-retired` left it alone. */
export function present(survivor: Survivor, refusal?: string): Finding {
  const owner = ownerIdOf(survivor)
  const ownerAdvice = owner
    ? ` It was last applied by ${owner}; if that still has it in Git, remove it there first.`
    : ''
  return {
    ...about(survivor),
    ...REAL,
    code: 'retired-present',
    title: `The retired ${idOf(survivor.object)} still exists`,
    message:
      statement(survivor, 'still exists in the cluster') +
      (refusal ? ` The sweep refused to delete it, because ${refusal}.` : ''),
    advice: `Remove it with ${command('delete', survivor)}${refusal ? '' : ', or set `sweep-retired: true`'}.${ownerAdvice}`,
  }
}

export const held = (survivor: Survivor, hold: string): Finding => ({
  ...present(survivor, hold),
  advice: `Remove it from Git so that Flux lets go of it, or take it off the retired list. If it stays after that, run ${command('delete', survivor)}.`,
})

export const recreated = (survivor: Survivor): Finding => ({
  ...present(survivor),
  message: statement(survivor, 'was created again during this run, with a new UID'),
  advice: `Stop whatever creates it, then remove it with ${command('delete', survivor)}.`,
})

export function stuck(survivor: Survivor, waitedMs: number): Finding {
  const { finalizers } = survivor.metadata
  const isNamespace = survivor.object.group === '' && survivor.object.kind === 'Namespace'
  // A namespace keeps the finalizer for its contents in its spec.
  const otherwise = isNamespace ? 'held by the finalizer kubernetes until it is empty' : 'with no finalizer on it'
  const holder = finalizers?.length
    ? `held by the finalizer${finalizers.length > 1 ? 's' : ''} ${finalizers.join(', ')}`
    : otherwise
  return {
    ...about(survivor),
    ...REAL,
    code: 'retired-terminating',
    title: `The retired ${idOf(survivor.object)} is stuck terminating`,
    message: statement(survivor, `is still terminating after a wait of ${Math.round(waitedMs / 1000)}s, ${holder}`),
    advice: `Find out why its controller has not finished, starting with ${command('describe', survivor)}. The gate never strips a finalizer.`,
  }
}

export function deleteRefused(survivor: Survivor, error: ApiError): Finding {
  if (error.missingPermission) {
    const failure = clusterFailure(error, 'retired') as Finding
    return {
      ...failure,
      ...about(survivor),
      message: `${failure.message} ${statement(survivor, 'still exists')}`,
      advice: `Grant the delete permission for this one name, or remove the object with ${command('delete', survivor)}.`,
    }
  }
  return {
    ...about(survivor),
    ...REAL,
    code: 'retired-delete-denied',
    title: `The cluster denied the deletion of the retired ${idOf(survivor.object)}`,
    message: statement(survivor, 'the cluster denied its deletion'),
    advice: `Change the policy that denies it, then run the job again or ${command('delete', survivor)}.`,
    evidence: [error.message],
  }
}

export const swept = (survivor: Survivor): Finding => ({
  ...about(survivor),
  severity: 'notice',
  code: 'retired-swept',
  title: `The retired ${idOf(survivor.object)} was deleted`,
  message: `${statement(survivor, 'still existed')} The sweep deleted it, and it is gone.`,
  advice: 'Keep its entry, so that it is caught if it comes back.',
})

export function kindNotServed(entry: RetiredEntry): Finding {
  const { group, kind } = entry.object
  return {
    ...about(entry),
    severity: 'notice',
    code: 'retired-kind-unknown',
    title: `The cluster does not serve the kind ${kind}`,
    message: `The cluster serves no kind ${kind} in any version of ${group ? `the group ${group}` : 'the core group'}, so ${idOf(entry.object)} counts as absent.`,
    advice: 'If its CRD was removed, nothing is wrong. Otherwise check the apiVersion and kind for a typo.',
  }
}

export const timedOut = (outage: string | undefined): Finding => ({
  check: 'retired',
  severity: 'error',
  ...(outage ? { code: 'cluster-unreachable', class: 'infrastructure' } : { code: 'timeout', class: 'timeout' }),
  title: 'The run timed out before the retired list was checked',
  message: `The run timed out before every retired object had been checked${outage ? `, while ${outage}` : ''}.`,
  advice: outage ? OUTAGE_ADVICE : 'Raise `timeout`.',
})
