/** Flagger keeps its target at no replicas, scales it up to analyse a new template, and copies that to `-primary`. */
import { isDeepStrictEqual } from 'node:util'
import { type Condition, timeOf } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import type { Neighbours } from './neighbours.ts'
import { conditionIn, containersOf, type PodTemplate, type Workload } from './objects.ts'
import { diagnosis, held, isFault, notReady, ready, type WorkloadState } from './state.ts'

type Canary = KubeObject & {
  spec?: { suspend?: boolean; targetRef?: { kind?: string; name?: string } }
  status?: { conditions?: Condition[] }
}

/** Undefined if no Canary that can be read controls the workload. `own` is the state of the workload's own pods. */
export function canaryState(workload: Workload, own: WorkloadState, neighbours: Neighbours): WorkloadState | undefined {
  const { kind = '', metadata, spec } = workload
  const { namespace } = metadata
  const canary = neighbours
    .list<Canary>({ group: 'flagger.app', kind: 'Canary', namespace, isGuess: true, isOptional: true })
    ?.find((it) => it.spec?.targetRef?.kind === kind && it.spec.targetRef.name === metadata.name && !it.spec.suspend)
  if (!canary) return undefined

  const subject = `the Canary ${canary.metadata.name}`
  const primary = neighbours.get<Workload>({ group: 'apps', kind, namespace, name: `${metadata.name}-primary` })
  const promoted = conditionIn(canary.status, 'Promoted')
  const { status = 'Unknown', reason = 'Initializing', message } = promoted ?? {}
  const isFresh = timeOf(promoted?.lastUpdateTime ?? promoted?.lastTransitionTime) >= neighbours.since
  if (isFresh && status === 'False') {
    return notReady(diagnosis('canary-failed', `${subject} failed its analysis`, { evidence: message }))
  }
  // The analysis of an earlier commit may end during this deploy.
  const hasImages = !primary || isDeepStrictEqual(imagesIn(primary.spec?.template), imagesIn(spec?.template))
  if (isFresh && status === 'True' && hasImages) return ready(`${subject} has promoted it`)
  // Flagger does not analyse a return to the template that it last promoted.
  if (status !== 'Unknown' && primary && isCopyOf(primary.spec?.template, spec?.template)) {
    return ready(`${primary.metadata.name} already runs this template`)
  }
  // The primary's pods serve meanwhile, so the counts of these would mislead.
  const { pods: _pods, isDown: _isDown, ...ofPods } = own
  if (!own.ready && isFault(own.diagnosis)) return ofPods
  if (isFresh && reason.startsWith('Waiting')) return held(`${subject} waits for approval`, 'Approve it to go on.')
  const summary = status === 'Unknown' ? `${subject} is ${reason}` : `${subject} has not begun its analysis`
  return { ...ofPods, ...notReady(diagnosis('canary-running', summary)) }
}

const imagesIn = (template?: PodTemplate) => containersOf(template).map(({ image }) => image)

/** In the copy, the names of ConfigMaps and Secrets and the values of labels end in `-primary`. */
function isCopyOf(primary: PodTemplate = {}, target: PodTemplate = {}): boolean {
  const plain = ({ spec }: PodTemplate) => JSON.stringify(spec ?? {}).replaceAll('-primary"', '"')
  const annotations = Object.entries(target.metadata?.annotations ?? {})
  return (
    plain(primary) === plain(target) &&
    annotations.every(([key, value]) => primary.metadata?.annotations?.[key] === value)
  )
}
