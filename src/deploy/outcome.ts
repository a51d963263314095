/** What following a deploy came to, as plain data. This is all that a check sees of it. */
import type { Layer } from '../findings.ts'
import { type FluxObject, type KubeEvent, sourceIdOf } from '../flux/objects.ts'
import { formatRevision } from '../flux/revision.ts'
import type { DeployOptions } from './options.ts'
import type { RolloutsOutcome } from './rollouts/outcome.ts'
import type { Problem } from './rules/problem.ts'
import type { Assessment } from './rules/standing.ts'
import type { ObjectState } from './state/object.ts'
import type { Target } from './state/target.ts'

export { isOfDeploy } from './state/target.ts'

/** `stopped` is the timeout or a signal. `abandoned` is for a wait that another follower's verdict made needless. */
export type Ending = { by: 'verdict' | 'stopped' | 'abandoned' } | { by: 'error'; error: unknown }

/** Flux's side of a deploy, as it stood when the wait ended. */
export interface FluxOutcome {
  options: DeployOptions
  ending: Ending
  /** The verdict's or, if there was none, the real failures that no pass has refuted. */
  problems: Problem[]
  target?: Target
  standings: ReadonlyMap<string, Assessment>
  objects: ReadonlyMap<string, ObjectState>
  /** Objects that went away during the run. */
  departed: readonly ObjectState[]
  layers: Layer[]
  /** What had not finished. Until the source has the revision, that is the source alone. */
  unfinished: Pick<Layer, 'id' | 'state' | 'detail'>[]
  /** Why the API server was not answering by then, if it was not. */
  outage?: string
}

/** What was looked up about a layer that failed. */
export interface Diagnosis {
  events: KubeEvent[]
  /** What the objects that failed its health check say of themselves. */
  unhealthy: string[]
}

export interface DeployOutcome extends FluxOutcome {
  diagnoses: ReadonlyMap<string, Diagnosis>
  /** The Events of failed prunes, if the `prune` check is chosen, or the error that kept them from being read. */
  failedPrunes: { events: KubeEvent[] } | { error: unknown }
  /** If the `rollout` check is chosen, and the source came to serve the change. */
  rollouts?: RolloutsOutcome
}

/** Whether every layer was Ready at the revision. */
export const isReady = ({ ending, problems, target, standings }: FluxOutcome): boolean =>
  ending.by === 'verdict' &&
  problems.length === 0 &&
  target !== undefined &&
  [...standings.values()].every(
    ({ role, activity }) => activity === 'done' || role === 'source' || role === 'bystander',
  )

/** The selected Kustomizations on the source. */
export const kustomizationsOf = ({ standings, objects }: FluxOutcome): ObjectState[] =>
  [...standings].flatMap(([id, { role }]) =>
    role === 'layer' && id.startsWith('Kustomization/') ? (objects.get(id) ?? []) : [],
  )

/** A layer on a generated artifact keeps its revision through commits that don't touch it. */
export const sharesRevisions = ({ options }: FluxOutcome, layer: FluxObject): boolean =>
  sourceIdOf(layer) === options.source

export const expectedText = ({ expected }: DeployOptions): string =>
  expected.kind === 'source' ? 'the latest revision' : formatRevision(expected)
