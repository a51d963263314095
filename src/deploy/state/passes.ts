/** Part of an `ObjectState`: when the object's passes began and ended, as far as watching it tells. */
import type { FluxObject } from '../../flux/objects.ts'
import { generationOfPass, hasReadConfig, type Reading } from '../../flux/reading.ts'
import type { Moment } from './moment.ts'
import type { PendingRequest } from './requests.ts'

export type Passes = Readonly<{
  /** How many were seen to end, and when the last did. */
  count: number
  endedAt: Moment
  /** The last pass that ended began after this tick. -1 if it may have begun before the run. */
  freshSince: number
  /** The same for the last pass that got as far as reading values or variables, and the last that ended Ready. */
  readSince: number
  readySince: number
  /** When the pass under way was first seen, and first seen to check health. */
  runningSince?: Moment
  checkingSince?: number
  /** When the object was first Ready from a pass that is as fresh as the gate can have it. */
  freshReadyAt?: number
  /** The generation that the last pass began with, if it was seen to. */
  generation?: number
  /** The last pass ended after its spec had changed, so its conditions claim a generation that it never tried. */
  endedOnOldSpec: boolean
  /** The tick of the request that the pass under way answers. */
  answers?: number
  /** The last outcome as text. If it differs, a pass has ended, even if it was never seen to run. */
  signature: string
}>

/** If a pass is running when the object is first seen, it may have begun before the run. */
export const passesAt = (firstSeen: Moment): Passes => ({
  count: 0,
  endedAt: firstSeen,
  freshSince: -1,
  endedOnOldSpec: false,
  readSince: -1,
  readySince: -1,
  runningSince: { ...firstSeen, tick: -1 },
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
  asks: boolean
}

export function passesAfter(
  passes: Passes,
  { object, reading, answered, awaitsAnswer, asks }: PassContext,
  moment: Moment,
): Passes {
  const answers = answered?.tick ?? passes.answers
  if (reading.phase === 'running') {
    const checkingSince = reading.applied ? (passes.checkingSince ?? moment.now) : undefined
    return { ...passes, answers, runningSince: passes.runningSince ?? moment, checkingSince }
  }
  if (awaitsAnswer) return passes

  const began = passes.runningSince?.tick
  const failure = reading.phase === 'failed' ? reading.failure : undefined
  const signature = [reading.phase, failure?.reason, failure?.at, failure?.message].join('\n')
  const isNew = answers !== undefined || began !== undefined || signature !== passes.signature
  const freshSince = Math.max(passes.freshSince, (asks ? answers : began) ?? -1)
  // Kustomizations share one watch, so their passes are seen in their true order.
  const since = Math.max(freshSince, object.kind === 'Kustomization' && began ? began - 1 : -1)
  const isFreshReady = reading.phase === 'ready' && (freshSince >= 0 || !asks)
  return {
    ...passes,
    ...(isNew && { count: passes.count + 1, endedAt: moment }),
    freshSince,
    readSince: hasReadConfig(reading) ? Math.max(passes.readSince, since) : passes.readSince,
    readySince: reading.phase === 'ready' ? Math.max(passes.readySince, since) : passes.readySince,
    freshReadyAt: passes.freshReadyAt ?? (isFreshReady ? moment.now : undefined),
    runningSince: undefined,
    checkingSince: undefined,
    answers: undefined,
    signature,
  }
}
