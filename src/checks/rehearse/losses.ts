/** The wording of deletes that lose data, and of those that race with a move. */
import { idOf, type Wording } from '../../findings.ts'
import { isKind } from '../../flux/objects.ts'
import { keepAnnotationFor } from '../../flux/ownership.ts'
import { type DeletionReason, isUncertain, type Problem } from '../../rehearsal/problems.ts'
import { count, someOf } from '../../words.ts'

const SAFE_MOVE = 'first deploy the old layer with `prune: false`, and then this change'

const UNPROVEN = "This holds unless something that can't be read from here, such as a Secret's value, keeps it."

const AT_STAKE: Record<string, string> = {
  Namespace: 'Everything in it goes with it',
  CustomResourceDefinition: 'Every object of its kind goes with it',
  PersistentVolumeClaim: 'The data of its volume goes with it, unless the volume is retained',
  PersistentVolume: 'Its data goes with it, unless it is retained',
}

const inFirstPass = (layer: string): string =>
  `${layer} may build the new commit with its old spec, variables or artifact`

function reasonText({ how, object }: DeletionReason, lost: string): string {
  const subject = idOf(object)
  const what = subject === lost ? lost : `${subject}, which holds ${lost}`
  switch (how) {
    case 'removed':
      return `The change removes or renames ${what}.`
    case 'upgraded':
      return `The new chart or values of ${subject} drop or rename ${lost}.`
    case 'moved':
      return `The change moves ${what}. The old layer or release may prune it before or after the new one adopts it.`
    case 'first-pass':
      return `${inFirstPass(subject)}, and that pass would prune ${lost}.`
    case 'recreated':
      return `The change alters an immutable field of ${what}. Under \`force\`, Flux deletes it first.`
    case 'scaled-down':
      return `The change scales ${subject} down, and \`whenScaled: Delete\` then takes ${lost}.`
    case 'reinstalled':
      return `${subject} gets another release name, namespace or chart, so Helm first uninstalls it, with ${lost}.`
    case 'unreadable-name':
      return `The change removes or renames an object whose name has a variable from a Secret or from outside Git. That may be ${what}.`
  }
}

type Loss = Problem & { code: 'data-loss' }

export function lossText(loss: Loss): Wording {
  const { object, reason, contents, unproven } = loss
  const id = idOf(object)
  const including = contents.length > 0 ? `, including ${someOf(contents.map(idOf), 10)}` : ''
  const { group, kind, namespace, name } = object
  const entry = `- { apiVersion: ${group ? `${group}/` : ''}v1, kind: ${kind}, ${namespace ? `namespace: ${namespace}, ` : ''}name: ${name} }`
  const toAccept = `To accept the loss, put \`${entry}\` in a file such as retired.yaml, and pass that as \`retired\`. If the gate also judges your deploys, its account then needs \`get\` on the object.`
  return {
    title: `${id} ${isUncertain(reason) || unproven ? 'may' : 'would'} be deleted`,
    message: `${reasonText(reason, id)} ${AT_STAKE[kind]}${including}.${unproven ? ` ${UNPROVEN}` : ''}`,
    advice: `${safeWay(loss)} ${toAccept}`,
  }
}

function safeWay({ reason: { how, object }, holder, owner }: Loss): string {
  if (how === 'recreated') return 'To keep it, revert the field, or add a new object under another name.'
  if (how === 'scaled-down') return 'To keep it, set `whenScaled: Retain`.'
  if (owner?.kind === 'StatefulSet') return `To keep it, first deploy ${idOf(owner)} with \`whenDeleted: Retain\`.`
  // Kubernetes deletes a dependent whatever its own annotations say.
  const it = owner ? `its owner ${idOf(owner)}` : 'it'
  const annotation = `\`${keepAnnotationFor(holder)}\``
  if (isKind(holder, 'HelmRelease')) {
    const rename =
      how === 'upgraded' && !owner
        ? " To go on using it, set the chart's value for its name or, once it is annotated, for an existing claim."
        : ''
    return `To keep it, give ${it} the annotation ${annotation} through the chart's values or a post-renderer, and deploy that before this change.${rename}`
  }
  const mayBeMove = how === 'moved' || (how === 'removed' && object.kind === 'Kustomization')
  const toMove = mayBeMove ? ` To rename its layer or move it, ${SAFE_MOVE}.` : ''
  return `To keep it, annotate ${it} with ${annotation}, and deploy that before this change.${toMove}`
}

export function raceText({ holder, how, objects }: Problem & { code: 'prune-race' }): Wording {
  const title = `${holder} may delete ${count(objects.length, 'object')} on its way to this change`
  const named = someOf(objects.map(idOf), 5)
  if (how === 'first-pass') {
    return {
      title,
      message: `${inFirstPass(holder)}, and that pass would prune ${named}.`,
      advice: 'Make two changes: first the one to the layer, with its old files in place, then remove those.',
    }
  }
  if (how === 'moved') {
    return {
      title,
      message: `It may prune ${named} before the new layer adopts it. What that serves is then down until it has been made again.`,
      advice: `To move it without a break, ${SAFE_MOVE}.`,
    }
  }
  return {
    title,
    message: `It deletes ${named} even if the new owner has applied it first. It then stays gone until the new owner applies it again.`,
    advice: `To move it without a break, first deploy it from ${holder} with the annotation \`${keepAnnotationFor(holder)}\`, and then this change.`,
  }
}
