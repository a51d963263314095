/** What following a deploy came to, as plain data. This is all that a check sees of it. */
import type { Layer } from '../findings.ts'
import { inventoryId } from '../flux/inventory.ts'
import type { KubeEvent } from '../flux/objects.ts'
import type { DeployChanges } from './changes/results.ts'
import type { DeployOptions } from './options.ts'
import type { DeployState, FluxEnd } from './state/index.ts'
import type { Rollout } from './state/rollouts.ts'
import type { Problem, StandingWithRole } from './state/standing.ts'
import { LAYER_WARNINGS } from './state/store.ts'
import type { Target } from './state/target.ts'

export type { Rollout } from './state/rollouts.ts'

/** `stopped` is the timeout or a signal. */
export type CutShort = { by: 'stopped' } | { by: 'error'; error: unknown }

export interface DeployOutcome extends Pick<FluxEnd, 'objects' | 'departed'> {
  options: DeployOptions
  /** How the wait for Flux ended. It is `abandoned` when a failed rollout has made it needless. */
  ending: { by: 'verdict' | 'abandoned' } | CutShort
  /** The problems of the verdict. If there was none, the real failures that no pass has refuted. */
  problems: Problem[]
  target?: Target
  standings: ReadonlyMap<string, StandingWithRole>
  layers: Layer[]
  /** What had not finished. Until the source has the revision, that is the source alone. */
  unfinished: (Pick<Layer, 'id' | 'state' | 'detail'> & Pick<StandingWithRole, 'note'>)[]
  /** The Kustomizations' Warning Events. They are not `watched` if their list was refused, or had not arrived. */
  warnings: { events: KubeEvent[]; watched: boolean }
  /** Why the API server was not answering by then, if it was not. */
  outage?: string
  /** If the `rollout` check is chosen, and the source came to serve the change. */
  rollouts?: RolloutsOutcome
}

/** What the deploy changed, and how that runs. */
export interface RolloutsOutcome extends DeployChanges {
  rollouts: Rollout[]
  /** What ended the wait for the rollouts, if it was no verdict. */
  cutShort?: CutShort
}

export function outcomeOf(
  state: DeployState,
  { by, problems, objects, departed }: FluxEnd,
  { cutShort, ...rest }: Pick<DeployOutcome, 'layers' | 'outage'> & { cutShort?: CutShort },
): DeployOutcome {
  const { options, target, standings, store } = state
  const warnings = store.get(LAYER_WARNINGS)
  const watched = warnings !== undefined && warnings.listedAt >= 0 && !warnings.refusal
  return {
    options,
    target,
    problems,
    objects,
    departed,
    ...rest,
    ending: by === 'stopped' ? (cutShort ?? { by }) : { by },
    standings: standings.byId,
    unfinished: unfinishedIn(state),
    warnings: { events: [...(warnings?.objects.values() ?? [])] as KubeEvent[], watched },
    rollouts: options.checksRollouts && target ? { ...rolloutsIn(state, objects), cutShort } : undefined,
  }
}

export const unfinishedIn = ({ standings, target }: DeployState): DeployOutcome['unfinished'] =>
  [...standings.byId]
    .filter(([, { role, activity }]) => activity !== 'done' && (role === 'source' || (target && role !== 'unselected')))
    .map(([id, { state, detail, note }]) => ({ id, state, detail, note }))

function rolloutsIn(
  { changes, layers, rollouts, standings }: DeployState,
  objects: FluxEnd['objects'],
): RolloutsOutcome {
  const { changes: listed = [], gaps = [], faults = [], refusals = [] } = changes ?? {}
  const mayYetWrite = (id: string) => {
    const { phase, applied } = objects.get(id)?.reading ?? {}
    return standings.unfinished.has(id) && phase !== 'failed' && !(applied && standings.byActivity.checking.has(id))
  }
  const unfinished = [...layers.values()].filter(({ id, isPending }) => isPending || !changes || mayYetWrite(id))
  return {
    rollouts: [...rollouts.values()],
    changes: listed.map((change) => ({ ...change, ...rollouts.get(inventoryId(change.object))?.change })),
    gaps: [...gaps, ...unfinished.map(({ id }) => ({ reason: 'unfinished' as const, layer: id }))],
    faults,
    refusals,
  }
}
