import { idOf } from '../../findings.ts'
import { isRace, type Road, type Trouble } from '../../rehearsal/outcome.ts'
import { count, someOf } from '../../words.ts'
import type { Wording } from './wording.ts'

const PRUNE_DISABLED = '`kustomize.toolkit.fluxcd.io/prune: disabled`'

const SAFE_MOVE = 'first deploy the old layer with `prune: false`, and then this change'

const AT_STAKE: Record<string, string> = {
  Namespace: 'everything in it',
  CustomResourceDefinition: 'every object of its kind',
  PersistentVolumeClaim: 'the data of its volume, unless that is retained',
  PersistentVolume: 'its data, unless that is retained',
}

const overtaken = (layer: string): string =>
  `${layer} may build the new commit with its old spec, variables or artifact`

const CAUSES: Record<Road['how'], (subject: string) => string> = {
  removed: (subject) => `The change removes or renames ${subject}`,
  moved: (subject) =>
    `The change moves ${subject} to another layer, and the old layer may prune it before the new one adopts it`,
  overtaken: (subject) => `${overtaken(subject)}, and that pass would prune it`,
  recreated: (subject) =>
    `The change alters an immutable field of ${subject} under \`force\`, so Flux deletes it first`,
  reinstalled: (subject) =>
    `The change gives ${subject} another release name, namespace or chart, so Helm uninstalls it first`,
}

export function lossText({ object, road, contents, ofRelease, unproven }: Trouble & { code: 'data-loss' }): Wording {
  const id = idOf(object)
  const subject = idOf(road.object)
  const holder = road.how === 'overtaken' ? `Its layer ${subject}` : `${subject}, which holds it,`
  const verb = isRace(road) || unproven ? 'may' : 'would'
  const including = contents.length > 0 ? `, including ${someOf(contents.map(idOf), 10)}` : ''
  const mark = ofRelease ? '`helm.sh/resource-policy: keep` in its chart' : PRUNE_DISABLED
  const safeWay =
    road.how === 'recreated'
      ? 'To keep it, revert the field, or add a new object under another name.'
      : `To keep it, annotate it with ${mark}, and deploy that before this change.`
  const mayBeMove = road.how === 'moved' || (road.how === 'removed' && road.object.kind === 'Kustomization')
  const toMove = mayBeMove ? ` To rename its layer or move it, ${SAFE_MOVE}.` : ''
  const { group, kind, namespace, name } = object
  const entry = `- { apiVersion: ${group ? `${group}/` : ''}v1, kind: ${kind}, ${namespace ? `namespace: ${namespace}, ` : ''}name: ${name} }`
  return {
    title: `${id} ${verb} be deleted`,
    message: `${id} ${verb} be deleted, and with it ${AT_STAKE[object.kind]}${including}. ${CAUSES[road.how](subject === id ? 'it' : holder).replace(/,$/, '')}.`,
    advice: `${safeWay}${toMove} To accept the loss, put \`${entry}\` in a file, and name that file in the input \`retired\`.`,
  }
}

export function raceText({ layer, how, objects }: Trouble & { code: 'prune-race' }): Wording {
  const title = `${layer} may prune ${count(objects.length, 'object')} on its way to this change`
  const named = someOf(objects.map(idOf), 5)
  if (how === 'moved') {
    return {
      title,
      message: `${layer} may prune ${named} before the new layer adopts it. What it serves is then down until it has been made again.`,
      advice: `To move it without a break, ${SAFE_MOVE}.`,
    }
  }
  return {
    title,
    message: `${overtaken(layer)}, and that pass would prune ${named}.`,
    advice: 'Make two changes: first the one to the layer, with its old files in place, then remove those.',
  }
}
