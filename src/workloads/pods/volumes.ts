/** Why a pod lacks a volume. One that is only being provisioned or attached is no fault. */
import type { KubeEvent } from '../../flux/objects.ts'
import type { Neighbours } from '../neighbours.ts'
import type { Claim, Pod } from '../objects.ts'
import { needsOf } from '../references.ts'
import { type Diagnosis, diagnosis } from '../state.ts'

const MISSING_CLAIM = /persistentvolumeclaim "([^"]{1,253})" (not found|is being deleted)/
const FAILED_MOUNT = /^M(?:ount|ap)Volume\.(?!WaitForAttach)\w+ (?:initialization )?failed for volume "([^"]{1,253})"/
/** The kubelet or the driver has only stopped waiting, and the work goes on. */
const UNFINISHED = /failed to sync \w+ cache|code = (?:DeadlineExceeded|Aborted)/

/** `evidence` is the scheduler's reason for finding no node. */
export function claimDiagnosis(pod: Pod, evidence: string, neighbours: Neighbours): Diagnosis | undefined {
  const [, name, fate] = MISSING_CLAIM.exec(evidence) ?? []
  if (name) {
    const summary = `the PersistentVolumeClaim ${name} ${fate === 'not found' ? 'does not exist' : fate}`
    return diagnosis('volume-missing', summary, { evidence, field: 'claimName', value: name })
  }
  if (!evidence.includes('unbound immediate')) return undefined
  for (const claimName of claimsOf(pod)) {
    const ref = { group: '', kind: 'PersistentVolumeClaim', namespace: pod.metadata.namespace, name: claimName }
    const claim = neighbours.get<Claim>(ref)
    const needs = claim ? needsOf({ ...claim, kind: ref.kind } as Claim) : []
    const missing = needs.find(({ target }) => neighbours.get(target, { metadataOnly: true }) === null)?.target.name
    if (!missing) continue
    const summary = `the StorageClass ${missing} of the claim ${claimName} does not exist`
    return diagnosis('storage-class-missing', summary, { evidence, field: 'storageClassName', value: missing })
  }
  return undefined
}

const claimsOf = ({ metadata, spec }: Pod): string[] =>
  (spec?.volumes ?? []).flatMap(
    ({ name, persistentVolumeClaim, ephemeral }) =>
      persistentVolumeClaim?.claimName ?? (ephemeral ? `${metadata.name}-${name}` : []),
  )

/** `failures` are the pod's FailedMount Events, newest first. One failure is common, and the next try mends it. */
export function mountDiagnosis(failures: KubeEvent[]): Diagnosis | undefined {
  const volumeOf = ({ message = '' }: KubeEvent) =>
    UNFINISHED.test(message) ? undefined : FAILED_MOUNT.exec(message)?.[1]
  const repeated = failures.find((event) => {
    const volume = volumeOf(event)
    return volume && ((event.count ?? 1) > 1 || failures.some((it) => it !== event && volumeOf(it) === volume))
  })
  const value = repeated && volumeOf(repeated)
  return value
    ? diagnosis('mount-failed', `the volume ${value} can't be mounted`, { evidence: repeated.message, value })
    : undefined
}
