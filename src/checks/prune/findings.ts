/** Step 4 of `prune`: words the findings for the objects that are still there, or that can't be looked up. */

import { idOf } from '../../findings.ts'
import { refOfId } from '../../flux/objects.ts'
import { labelSelectorOf } from '../../flux/ownership.ts'
import type { ApiError } from '../../kube/cluster.ts'
import type { Group } from '../../lists.ts'
import type { PlacedFinding } from '../../locate/place.ts'
import type { Settings } from '../../settings/settings.ts'
import { someOf } from '../../words.ts'
import { pruneAdvice } from '../advice.ts'
import { flux, kubectl } from '../commands.ts'
import { placesOf } from '../deploy-finding.ts'
import { MOST_NAMED, wordsFor } from '../groups.ts'
import type { FailedPrune } from './failed-prunes.ts'
import type { Leftover } from './leftovers.ts'

const MOST_COMMANDS = 3
const NOT_ATTEMPTED = 'the Kustomization was deleted without pruning it'

/** A layer that has forgotten the object stays PruneFailed until its next pass, which the gate never asks for. */
const moveOn = (layerId: string, context: string | undefined) =>
  `Then deploy a new commit, or run ${flux('reconcile', refOfId(layerId), context)} and this job once with \`warn-only: prune\`.`

function commands(verb: string, leftovers: Leftover[], context: string | undefined): string {
  const each = leftovers.map(({ object, found }) => kubectl(verb, { object, ...found }, context))
  return someOf(each, MOST_COMMANDS)
}

/** The finding for objects that one layer left behind for one reason. */
export function leftoverFinding(layerId: string, leftovers: Group<Leftover>, { context }: Settings): PlacedFinding {
  const [{ object, found, thisDeploy, cause, error = NOT_ATTEMPTED }] = leftovers
  const { subject, names, it } = wordsFor(leftovers)
  const { code, fate, state, advice } = wording(layerId, leftovers, context)
  // A delete that Flux keeps trying fails this deploy too, whenever it began.
  const isKept = found.state === 'kept'
  const isError = isKept || thisDeploy
  const title = `${subject} ${fate} because ${cause.cause === 'unknown' ? error.slice(0, 200) : cause.summary}`
  const refused = `${layerId} could not delete ${leftovers.length === 1 ? it : names}.`
  const text = {
    check: 'prune' as const,
    title,
    message: `${title}. ${isError ? '' : 'In an earlier deploy, '}${refused} ${state}`,
    advice,
    evidence: leftovers.slice(0, MOST_NAMED).map((each) => `${idOf(each.object)}: ${each.error ?? NOT_ATTEMPTED}`),
    object,
    cause: cause.cause,
    places: placesOf(error, object, layerId),
  }
  if (!isError) return { ...text, code: 'prune-earlier', severity: 'warning' }
  return { ...text, code, severity: 'error', class: isKept && cause.class === 'transient' ? 'infrastructure' : 'real' }
}

/** The parts of that finding which depend on what the look-up found. */
function wording(layerId: string, leftovers: Group<Leftover>, context: string | undefined) {
  const [{ found, thisDeploy, cause, error = NOT_ATTEMPTED }] = leftovers
  const { it, was } = wordsFor(leftovers)
  const isOne = leftovers.length === 1
  if (found.state === 'kept') {
    return {
      code: 'prune-blocked',
      fate: "can't be deleted",
      state: 'Flux keeps trying, and the layer stays PruneFailed until it succeeds.',
      advice: pruneAdvice(error, cause),
    } as const
  }
  if (found.state === 'present') {
    const { deletionTimestamp, finalizers = [] } = found.metadata
    const held = deletionTimestamp ? ` It is terminating, held by ${finalizers.join(', ')}.` : ''
    return {
      code: 'prune-orphan',
      fate: `${was} left behind`,
      state: `Flux has forgotten ${it}, and ${isOne ? 'it is' : 'they are'} still there.${held}`,
      advice: `${pruneAdvice(error, cause)} Then delete ${it} by hand (${commands('delete', leftovers, context)}): no later pass will.`,
    } as const
  }
  const obstacle =
    found.state === 'unknown'
      ? `its look-up ${found.error.status === 403 ? 'was forbidden' : 'failed'} (${describeRequest(found.error.request)})`
      : 'the layer applies to another cluster (spec.kubeConfig)'
  const where = found.state === 'unknown' ? '' : ' in that cluster'
  const next = thisDeploy ? ` ${moveOn(layerId, context)}` : ''
  const grant = found.state === 'unknown' ? ' With that permission the gate would check by itself.' : ''
  return {
    code: 'prune-unresolved',
    fate: 'may have been left behind',
    state: `The gate can't verify that ${isOne ? 'it has' : 'they have'} gone since, because ${obstacle}.`,
    advice: `Check by hand${where} with ${commands('get', leftovers, context)}, and delete what is left.${next}${grant}`,
  } as const
}

const describeRequest = ({ verb, resource, namespace }: ApiError['request']) =>
  `${verb} ${resource}${namespace ? ` in the namespace ${namespace}` : ''}`

export function unnamedFinding(
  layerId: string,
  { revisions: [revision], message }: FailedPrune,
  { context }: Settings,
): PlacedFinding {
  const layer = refOfId(layerId)
  const record =
    message === undefined
      ? 'its status.history says PruneFailed, but no Event is left to name the object'
      : 'its message names no object'
  return {
    check: 'prune',
    code: 'prune-unresolved',
    severity: 'error',
    class: 'real',
    title: `${layerId} may have left an object behind`,
    message: `${layerId} failed to prune${revision ? ` at ${revision}` : ''}, and the gate can't verify that nothing was left behind: ${record}.`,
    advice: `Check by hand: look for "delete failed" in kustomize-controller's log, or compare \`kubectl get <kind> -A -l ${labelSelectorOf(layer)}\` with ${flux('tree', layer, context)}, and delete what is left. ${moveOn(layerId, context)}`,
    evidence: message ? [message] : undefined,
    object: layer,
    places: [{ object: layer }],
  }
}
