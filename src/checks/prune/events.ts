/**
 * Step 1 of `prune`: the Events of failed prunes, from the deploy's watch, and from a fresh list where that may lag.
 */
import type { DeployOutcome } from '../../deploy/outcome.ts'
import type { ObjectState } from '../../deploy/state/object.ts'
import { LAYER_WARNINGS, slotOf } from '../../deploy/state/store.ts'
import { EVENTS, type KubeEvent } from '../../flux/objects.ts'
import { isPruneFailure } from '../../flux/prune.ts'
import { type Cluster, isForbidden } from '../../kube/cluster.ts'
import { kustomizationsOf } from '../deploy-layers.ts'

/** The API server reads every Event in scope to filter them, which takes seconds in a noisy cluster. */
const FEW_NAMESPACES = 10

const hasCleanHistory = ({ object, history }: ObjectState) =>
  history.refusedPrunes.size === 0 &&
  object.status?.history?.every(({ lastReconciledStatus }) => lastReconciledStatus !== 'PruneFailed')

export async function failedPruneEvents(cluster: Cluster, deploy: DeployOutcome): Promise<KubeEvent[]> {
  const { warnings, departed } = deploy
  const layers = [...kustomizationsOf(deploy), ...departed.filter(({ object }) => object.kind === 'Kustomization')]
  const namespaces = [...new Set(layers.map(({ object }) => object.metadata.namespace ?? ''))]
  const list = (namespace?: string) =>
    cluster.list<KubeEvent>(EVENTS, { namespace, fieldSelector: LAYER_WARNINGS.fieldSelector })
  const listEach = async () => (await Promise.all(namespaces.map(list))).flat()
  const listAll = () => list().catch((error) => (isForbidden(error) ? listEach() : Promise.reject(error)))
  // Where every layer's history is clean, an Event still on its way can't matter.
  const isComplete = warnings.watched && departed.length === 0 && layers.every(hasCleanHistory)
  const listed = isComplete ? [] : await (namespaces.length <= FEW_NAMESPACES ? listEach() : listAll())
  const events = new Map([...warnings.events, ...listed].map((event) => [slotOf(event), event]))
  return [...events.values()].filter(isPruneFailure)
}
