/**
 * When a Flux object's passes began and ended. A pass is one reconciliation, successful or not, and is fresh if it is
 * known to have begun during this run. object.ts updates this on each watch event, before the rules run. Ticks count
 * the engine's observations, so they order what a clock can't.
 */
import type { FluxObject } from '../../flux/objects.ts'
import { generationOfPass, hasReadConfig, type Reading } from '../../flux/reading.ts'
import type { Moment } from './moment.ts'
import type { PendingRequest } from './requests.ts'

export type Passes = Readonly<{
  /** How many were seen to end, and when the last did. */
  count: number
  endedAt: Moment
  /** The last pass that ended began after this tick. -1 if it may have begun before the run. */
  freshAfterTick: number
  /** The same for the last pass that got as far as reading values or variables, and the last that ended Ready. */
  configReadAfterTick: number
  readyPassAfterTick: number
  /** When the pass under way was first seen, and first seen to check health. */
  runningSeenAt?: Moment
  checkingSinceMs?: number
  /** When the object was first Ready from a pass that is as fresh as the gate can have it. */
  freshReadyAtMs?: number
  /** The generation that the last pass began with, if it was seen to. */
  generation?: number
  /** The last pass ended after its spec had changed, so its conditions claim a generation that it never tried. */
  endedOnOldSpec: boolean
  /** The tick of the request that the pass under way answers. */
  requestTick?: number
  /** The last outcome as text. If it differs, a pass has ended, even if it was never seen to run. */
  signature: string
}>

/** If a pass is running when the object is first seen, it may have begun before the run. */
export const passesAt = (firstSeen: Moment): Passes => ({
  count: 0,
  endedAt: firstSeen,
  freshAfterTick: -1,
  endedOnOldSpec: false,
  configReadAfterTick: -1,
  readyPassAfterTick: -1,
  runningSeenAt: { ...firstSeen, tick: -1 },
  signature: '',
})

interface Transition {
  object: FluxObject
  before: Reading
  reading: Reading
  answered?: PendingRequest
}

/** Notes which spec a pass is trying. A release's status says that by itself. */
export function withGeneration(passes: Passes, { object, before, reading, answered }: Transition): Passes {
  const { generation } = object.metadata
  if (object.kind === 'HelmRelease') return passes
  if (reading.phase === 'running') {
    return { ...passes, generation: generationOfPass(object) ?? generation, endedOnOldSpec: false }
  }
  if (answered && answered.generation === generation) return { ...passes, generation, endedOnOldSpec: false }
  const hasEnded = passes.endedOnOldSpec || before.phase === 'running'
  return { ...passes, endedOnOldSpec: hasEnded && passes.generation !== generation }
}

interface PassContext {
  object: FluxObject
  reading: Reading
  answered?: PendingRequest
  /** A request is out, so an outcome is not yet the one that was asked for. */
  awaitsAnswer: boolean
  /** Where the gate asks for passes, only an answered request proves one fresh. */
  mayRequest: boolean
}

export function passesAfter(
  passes: Passes,
  { object, reading, answered, awaitsAnswer, mayRequest }: PassContext,
  moment: Moment,
): Passes {
  const requestTick = answered?.tick ?? passes.requestTick
  if (reading.phase === 'running') {
    const checkingSinceMs = reading.applied ? (passes.checkingSinceMs ?? moment.now) : undefined
    return { ...passes, requestTick, runningSeenAt: passes.runningSeenAt ?? moment, checkingSinceMs }
  }
  if (awaitsAnswer) return passes

  const began = passes.runningSeenAt?.tick
  const failure = reading.phase === 'failed' ? reading.failure : undefined
  const signature = [reading.phase, failure?.reason, failure?.at, failure?.message].join('\n')
  const isNew = requestTick !== undefined || began !== undefined || signature !== passes.signature
  const freshAfterTick = Math.max(passes.freshAfterTick, (mayRequest ? requestTick : began) ?? -1)
  // Kustomizations share one watch, so their passes are seen in their true order.
  const since = Math.max(freshAfterTick, object.kind === 'Kustomization' && began ? began - 1 : -1)
  const isFreshReady = reading.phase === 'ready' && (freshAfterTick >= 0 || !mayRequest)
  return {
    ...passes,
    ...(isNew && { count: passes.count + 1, endedAt: moment }),
    freshAfterTick,
    configReadAfterTick: hasReadConfig(reading)
      ? Math.max(passes.configReadAfterTick, since)
      : passes.configReadAfterTick,
    readyPassAfterTick:
      reading.phase === 'ready' ? Math.max(passes.readyPassAfterTick, since) : passes.readyPassAfterTick,
    freshReadyAtMs: passes.freshReadyAtMs ?? (isFreshReady ? moment.now : undefined),
    runningSeenAt: undefined,
    checkingSinceMs: undefined,
    requestTick: undefined,
    signature,
  }
}
