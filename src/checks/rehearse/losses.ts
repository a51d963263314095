import { idOf } from '../../findings.ts'
import { isRace, type Road, type Trouble } from '../../rehearsal/outcome.ts'
import { someOf } from '../../words.ts'
import type { Wording } from './wording.ts'

const PRUNE_DISABLED = '`kustomize.toolkit.fluxcd.io/prune: disabled`'

const AT_STAKE: Record<string, string> = {
  Namespace: 'everything in it',
  CustomResourceDefinition: 'every object of its kind',
  PersistentVolumeClaim: 'the data of its volume, unless that is retained',
  PersistentVolume: 'its data, unless that is retained',
}

export const overtaken = (layer: string): string =>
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
  const holder = road.how === 'overtaken' ? `Its layer ${subject}` : `${subject}, which holds it`
  const verb = isRace(road) || unproven ? 'may' : 'would'
  const including = contents.length > 0 ? `, including ${someOf(contents.map(idOf), 10)}` : ''
  const mark = ofRelease ? '`helm.sh/resource-policy: keep` in its chart' : PRUNE_DISABLED
  const safeWay =
    road.how === 'recreated'
      ? 'To keep it, revert the field, or add a new object under another name.'
      : `To keep it, annotate it with ${mark}, and deploy that before this change.`
  return {
    title: `${id} ${verb} be deleted`,
    message: `${id} ${verb} be deleted, and with it ${AT_STAKE[object.kind]}${including}. ${CAUSES[road.how](subject === id ? 'it' : holder)}.`,
    advice: `${safeWay} To accept the loss, list it in the \`retired\` file.`,
  }
}
