/** Words the findings about what a deploy deleted, left behind or lost to another layer. */

import type { ChangeFault, DeployChanges, SeenChange } from '../../deploy/changes/results.ts'
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { isKind, refOfId } from '../../flux/objects.ts'
import { holdsData, keepAnnotationFor } from '../../flux/ownership.ts'
import { type Group, groupBy } from '../../lists.ts'
import { WORKLOAD_KINDS } from '../../workloads/index.ts'
import { flux } from '../commands.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { wordsFor } from '../groups.ts'

const ERROR = { severity: 'error', class: 'real' } as const
const WARNING = { severity: 'warning' } as const

type FaultOf<Name> = Extract<ChangeFault, { fault: Name }>
type LeftRunning = SeenChange & { leftBecause: Exclude<SeenChange['leftBecause'], 'delete-failed' | undefined> }
type Loss = SeenChange & { neededBy?: string }

interface Context {
  /** The objects whose loss the `retired` list accepts. */
  retired: ObjectRef[]
  /** The input `context`, for commands in the advice. */
  context?: string
}

export function changeFindings(
  { changes, faults, gaps }: DeployChanges,
  { retired, context }: Context,
): DeployFinding[] {
  const accepted = new Set(retired.map(inventoryId))
  const neededBy = new Map(faults.flatMap((it) => (it.fault === 'claim-lost' ? [[idOf(it.object), it.neededBy]] : [])))
  const missing = faults.filter((it) => it.fault === 'object-missing')
  const losses: Loss[] = [
    ...changes.filter(({ action }) => action === 'deleted' || action === 'recreated'),
    ...gaps.flatMap((gap) => ('object' in gap ? { ...gap, action: 'deleted' as const, notConfirmed: gap.why } : [])),
  ]
    .filter(({ object }) => holdsData(object))
    .map((it) => (accepted.has(inventoryId(it.object)) ? it : { ...it, neededBy: neededBy.get(idOf(it.object)) }))
  // Both layers may report an object that they share, and the one that lost its change speaks for both.
  const shared = faults
    .filter((it) => it.fault === 'declared-twice')
    .sort((a, b) => +a.isOverwritten - +b.isOverwritten)
  const sharedOnce = [...new Map(shared.map((it) => [idOf(it.object), it])).values()]
  return [
    ...grouped(missing, (it) => [it.deletedBy]).map((group) => objectMissing(group, context)),
    ...grouped(sharedOnce, (it) => [it.otherLayer, it.isOverwritten]).map(declaredTwice),
    ...grouped(losses, (it) => [it.action, it.neededBy, it.notConfirmed]).map(dataDeleted),
    ...grouped(changes.filter(isLeftRunning), (it) => [it.leftBecause, it.notConfirmed]).map(leftRunning),
  ]
}

/** One finding serves all the objects of a layer that agree in these details. */
const grouped = <Item extends { layer: string }>(items: Item[], detailsOf: (item: Item) => unknown[]) =>
  groupBy(items, (item) => JSON.stringify([item.layer, detailsOf(item)]))

/** The words for one object or several, and the fields that each of these findings has. */
function describe(group: Group<{ object: ObjectRef; layer: string }>) {
  const [{ object, layer }] = group
  const fields = { check: 'rollout' as const, object, places: [{ object }, { object: refOfId(layer) }] }
  return { ...wordsFor(group), fields }
}

function objectMissing(group: Group<FaultOf<'object-missing'>>, context: string | undefined): DeployFinding {
  const [{ layer, deletedBy = layer }] = group
  const { subject, names, is, it, fields } = describe(group)
  const cause =
    deletedBy === layer
      ? `Something deleted ${it} after Flux applied ${it}.`
      : `${deletedBy} held ${it} before, and deleted ${it} in this deploy.`
  const command = flux('reconcile', refOfId(layer), context, ...(isKind(layer, 'HelmRelease') ? ['--force'] : []))
  const prevention = isKind(deletedBy, 'HelmRelease')
    ? ` Helm deletes what leaves a release, even if another layer has adopted it. Before the next such move, deploy the object with \`${keepAnnotationFor(deletedBy)}\` in its manifest.`
    : ''
  return {
    ...fields,
    ...ERROR,
    code: 'object-missing',
    title: `${subject} ${is} gone, though Git declares ${it}`,
    message: `${layer} is Ready and lists ${names} in its inventory, but the cluster does not have ${it}. ${cause}`,
    advice: `Run ${command} to create ${it} again.${deletedBy === layer ? '' : prevention}`,
  }
}

function declaredTwice(group: Group<FaultOf<'declared-twice'>>): DeployFinding {
  const [{ layer, otherLayer, isOverwritten }] = group
  const { subject, names, is, it, fields } = describe(group)
  const effect = isOverwritten
    ? `${otherLayer} applied ${it} last, so this deploy's change is not in effect.`
    : "If their manifests differ, each undoes the other's whenever it applies."
  return {
    ...fields,
    ...(isOverwritten ? ERROR : WARNING),
    code: 'declared-twice',
    title: isOverwritten
      ? `${otherLayer} overwrote the change to ${subject}`
      : `${subject} ${is} declared by two layers`,
    message: `Both ${layer} and ${otherLayer} declare ${names}. ${effect}`,
    advice: `Keep ${it} in one layer. So that the other does not delete ${it}, first deploy ${it} there with \`${keepAnnotationFor(otherLayer)}\`.`,
  }
}

function dataDeleted(group: Group<Loss>): DeployFinding {
  const [{ action, layer, neededBy, notConfirmed }] = group
  const { subject, names, was, it, fields } = describe(group)
  const fate = action === 'deleted' ? 'deleted' : 'deleted and recreated'
  const message = notConfirmed
    ? `${layer} let go of ${names} in this deploy. What became of ${it} is not confirmed, because ${notConfirmed}.`
    : `This deploy removed ${names} (${layer}), and the data went with ${it}${neededBy ? `, while ${neededBy} stays` : ''}.`
  const acceptance =
    action === 'deleted'
      ? `To accept such a loss, add the claim to the \`retired\` list in the commit that removes it.`
      : 'To accept such a loss, run that deploy with `warn-only: data-deleted`.'
  const advice = [
    notConfirmed
      ? `Check whether the cluster still has ${it}, and restore from a backup if not.`
      : 'If that was not meant, restore the data from a backup, or from a volume that was retained.',
    `To keep an object through such a change, first deploy it with \`${keepAnnotationFor(layer)}\` in its manifest.`,
    ...(neededBy ? [acceptance] : []),
  ]
  return {
    ...fields,
    ...(neededBy ? ERROR : WARNING),
    places: [{ object: refOfId(layer) }],
    code: 'data-deleted',
    title: `${subject} ${notConfirmed ? 'may have been' : was} ${fate}`,
    message,
    advice: advice.join(' '),
  }
}

/** An object that is marked to stay is news only if it goes on running pods. The prune check reports a failed delete. */
function isLeftRunning(change: SeenChange): change is LeftRunning {
  const { leftBecause, object } = change
  if (leftBecause === 'marked')
    return object.kind === 'CronJob' || WORKLOAD_KINDS.some(({ kind }) => kind === object.kind)
  return leftBecause !== undefined && leftBecause !== 'delete-failed'
}

function leftRunning(group: Group<LeftRunning>): DeployFinding {
  const [{ layer, leftBecause, notConfirmed }] = group
  const { subject, names, was, it, fields } = describe(group)
  const why = {
    marked: `an annotation such as \`${keepAnnotationFor(layer)}\` keeps ${it}`,
    'not-pruned': isKind(layer, 'HelmRelease')
      ? 'Flux does not uninstall a suspended release'
      : 'pruning is off for the layer, or it was suspended',
    'not-uninstalled': "Flux skipped the uninstall, as it does when a release's ServiceAccount is gone",
    'failed-upgrade': 'Helm forgets what a failed upgrade created, or what it could not delete',
  }[leftBecause]
  const doubt = notConfirmed ? ` That is not confirmed, because ${notConfirmed}.` : ''
  return {
    ...fields,
    ...WARNING,
    places: [{ object: refOfId(layer) }],
    code: 'left-running',
    title: `${subject} ${was} removed from Git and left running`,
    message: `${layer} no longer manages ${names}, and did not delete ${it}: ${why}.${doubt}`,
    advice: `Delete ${it} by hand, unless that is meant.`,
  }
}
