/** Whether someone has put another pod template in the place of the one that Flux applied. */
import { isDeepStrictEqual } from 'node:util'
import { timeOf } from '../flux/objects.ts'
import { isSkippedOnApply } from '../flux/ownership.ts'
import type { ManagedFieldsEntry } from '../kube/cluster.ts'
import { at, isMapping } from '../repo/values.ts'
import { isFluxWrite, type Workload } from './objects.ts'
import { diagnosis, notReady, type Surroundings, type WorkloadState } from './state.ts'
import { currentRevision, revisionsOf, templateOf } from './templates.ts'

/** Autoscalers and operators, such as Reloader, write under other names. */
const BY_HAND = /^(?:kubectl|k9s|helm$)/

const podFieldsOf = ({ fieldsV1 }: ManagedFieldsEntry) => at(fieldsV1, 'f:spec', 'f:template', 'f:spec')

const imagesOwnedBy = (entry: ManagedFieldsEntry): string[] =>
  ['f:initContainers', 'f:containers'].flatMap((field) => {
    const containers = at(podFieldsOf(entry), field)
    return isMapping(containers) ? Object.keys(containers).filter((key) => at(containers, key, 'f:image')) : []
  })

export function undoneState(
  workload: Workload,
  { revisions, since, appliedAt }: Surroundings,
): WorkloadState | undefined {
  const { metadata } = workload
  if (isSkippedOnApply(metadata, metadata)) return undefined
  const entries = (metadata.managedFields ?? []).filter(({ subresource }) => !subresource)
  const byHand = entries.filter(({ manager = '', time }) => BY_HAND.test(manager) && timeOf(time) >= appliedAt)
  const fluxImages = entries.filter(isFluxWrite).flatMap(imagesOwnedBy)
  const imageSetter = byHand.find((entry) => imagesOwnedBy(entry).some((key) => !fluxImages.includes(key)))

  // A restart makes a new revision. Only an undo goes back to one from before the deploy.
  const current = currentRevision(workload, revisions)
  const wentBack = timeOf(current?.metadata.creationTimestamp) < since
  const editor = imageSetter ?? (wentBack ? byHand.find(podFieldsOf) : undefined)
  // An undo that only removes a field leaves no entry, but the revision that Flux made is still there.
  const wasDropped =
    wentBack &&
    revisionsOf(workload, revisions).some(
      (it) =>
        timeOf(it.metadata.creationTimestamp) >= Math.max(appliedAt, since) &&
        !isDeepStrictEqual(templateOf(it)?.spec, workload.spec?.template?.spec),
    )
  if (!editor && !wasDropped) return undefined
  const what = wentBack ? 'changed its pod template back' : 'changed its image'
  const summary = `the commit does not run, because ${editor?.manager ?? 'something'} ${what} after Flux applied it`
  return notReady(diagnosis('rollout-undone', summary))
}
