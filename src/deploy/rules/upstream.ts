/**
 * Which revision a layer must reach: that of the gate's source, or of an artifact that is generated from it. Until a
 * generator has caught up, the layers on its artifacts wait.
 */
import { conditionOf } from '../../flux/conditions.ts'
import { anyOutputId, builtFrom, generatedDigest, inputIdsOf, mayGenerate } from '../../flux/generator.ts'
import { refOfId, sourceIdOf, timeOf } from '../../flux/objects.ts'
import { commitOf, sameRevision } from '../../flux/revision.ts'
import type { ObjectState } from '../state/object.ts'
import { type Standing, waiting, working } from '../state/standing.ts'
import type { Target } from '../state/target.ts'
import type { Facts } from './facts.ts'
import { assessFailure, inProgress, suspendedOrTerminating } from './failure.ts'
import { askForPass } from './requests.ts'

/** The revision that its consumers must reach, or why that is not known yet. */
export type Upstream =
  { revision: string; pending?: undefined } | { revision?: undefined; pending: Standing; generator?: ObjectState }

/** Undefined for a source that has nothing to do with this deploy. */
export function upstreamOf(facts: Facts, id: string | undefined, visited: string[] = []): Upstream | undefined {
  if (id === facts.options.source) {
    const { target } = facts
    return target ? { revision: target.revision } : { pending: waiting([id]) }
  }
  if (!id?.startsWith('ExternalArtifact/') || visited.includes(id)) return undefined
  const output = facts.get(id)
  const generatorId = (output && sourceIdOf(output.object)) ?? declarerOf(facts, id)
  const generator = generatorId?.startsWith('ArtifactGenerator/') ? facts.get(generatorId) : undefined
  if (!generator) return undefined
  const inputs = inputIdsOf(generator.object).flatMap((input) => upstreamOf(facts, input, [...visited, id]) ?? [])
  const { target } = facts
  if (inputs.length === 0) return undefined
  const behind = inputs.find((input) => input.pending)
  if (behind || !target) return behind

  const pending = awaitGenerator(facts, generator, output, target)
  if (pending) return { pending, generator }
  const artifact = output?.object.status?.artifact
  const digest = generatedDigest(generator.object, refOfId(id).name)
  // Its pattern has matched no folder of that name.
  if (!output && !digest && generator.object.spec?.pathPattern) return undefined
  // The two kinds have separate watches, so the artifact can be seen later than its generator's word on it.
  if (!artifact || (digest && digest !== artifact.digest)) return { pending: working(`waiting for ${id}`) }
  return { revision: artifact.revision }
}

function declarerOf(facts: Facts, id: string): string | undefined {
  const { namespace, name } = refOfId(id)
  // Reading any id of a kind makes the engine list that kind.
  facts.get(`ArtifactGenerator/${namespace}/`)
  return [...facts.holdersOf(id), ...facts.holdersOf(anyOutputId(namespace))].find((holder) => {
    const generator = facts.peek(holder)
    return generator && mayGenerate(generator.object, name)
  })
}

function awaitGenerator(
  facts: Facts,
  generator: ObjectState,
  output: ObjectState | undefined,
  target: Target,
): Standing | undefined {
  const { id, object, reading } = generator
  const unavailable = suspendedOrTerminating(facts, generator)
  if (unavailable) return unavailable
  if (reading.phase === 'running') return inProgress(generator, `${id} is building`)
  const changedSinceArrival = timeOf(conditionOf(object, 'Ready')?.lastTransitionTime) > target.arrivedAt
  const passedSince =
    generator.passes.freshAfterTick >= target.tick || (!facts.options.requestReconcile && changedSinceArrival)
  if (reading.phase === 'failed' && passedSince) return assessFailure(facts, generator, reading.failure)

  const artifacts = inputIdsOf(object).map((input) => facts.get(input)?.object.status?.artifact)
  const [generated, served] = [output, facts.get(facts.options.source)].map((it) => it?.object.status?.artifact)
  const namesCommit = generated && served && sameRevision(commitOf(generated), commitOf(served))
  // Should `builtFrom` stop matching Flux's digest, two passes count as proof. The first may have read a stale cache.
  const settled = passedSince && (generator.requests.sent.wake ?? 2) >= 2 && !generator.requests.pending
  if (reading.phase !== 'ready' || !(builtFrom(object, artifacts) || namesCommit || settled)) {
    return askForPass(facts, generator, 'wake', `waiting for ${id}`)
  }
  return undefined
}
