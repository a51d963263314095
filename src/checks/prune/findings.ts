/** Step 4 of `prune`: words the findings for the objects that are still there, or that can't be looked up. */
import { idOf } from '../../findings.ts'
import { refOfId } from '../../flux/objects.ts'
import type { PlacedFinding } from '../../locate/place.ts'
import type { Settings } from '../../settings/settings.ts'
import { count, someOf } from '../../words.ts'
import { pruneAdvice } from '../advice.ts'
import { flux, kubectl } from '../commands.ts'
import { placesOf } from '../deploy-finding.ts'
import type { FailedPrune } from './failed-prunes.ts'
import type { Leftover } from './leftovers.ts'

const MOST_NAMED = 10
const MOST_COMMANDS = 3
const NOT_ATTEMPTED = 'the Kustomization was deleted without pruning it'

/** A layer that has forgotten the object stays PruneFailed until its next pass, which the gate never asks for. */
const moveOn = (layerId: string, context: string | undefined) =>
  `Then deploy a new commit, or run ${flux('reconcile', refOfId(layerId), context)} and this job once with \`warn-only: prune\`.`

function commands(verb: string, leftovers: Leftover[], context: string | undefined): string {
  const each = leftovers.map(({ object, found }) => kubectl(verb, { object, ...found }, context))
  return someOf(each, MOST_COMMANDS)
}

/** For objects that one layer left behind for one reason. */
export function leftoverFinding(
  layerId: string,
  leftovers: [Leftover, ...Leftover[]],
  { context }: Settings,
): PlacedFinding {
  const [first] = leftovers
  const { found, thisDeploy, cause, error = NOT_ATTEMPTED } = first
  const ids = leftovers.map(({ object }) => idOf(object))
  const [subject, it] = ids.length === 1 ? [ids[0], 'it'] : [count(ids.length, 'object'), 'them']
  const why = cause.cause === 'unknown' ? error.slice(0, 200) : cause.summary
  const refused = `${layerId} could not delete ${ids.length === 1 ? 'it' : someOf(ids, MOST_NAMED)}.`
  const mend = pruneAdvice(error, cause)
  const common = {
    check: 'prune' as const,
    evidence: leftovers.slice(0, MOST_NAMED).map((it) => `${idOf(it.object)}: ${it.error ?? NOT_ATTEMPTED}`),
    object: first.object,
    cause: cause.cause,
    places: placesOf(error, first.object, layerId),
  }

  if (found.state === 'kept') {
    const title = `${subject} can't be deleted because ${why}`
    return {
      ...common,
      code: 'prune-blocked',
      severity: 'error',
      class: cause.class === 'transient' ? 'infrastructure' : 'real',
      title,
      message: `${title}. ${refused} Flux keeps trying, and the layer stays PruneFailed until it succeeds.`,
      advice: mend,
    }
  }
  if (found.state === 'present') {
    const { deletionTimestamp, finalizers = [] } = found.metadata
    const held = deletionTimestamp ? ` It is terminating, held by ${finalizers.join(', ')}.` : ''
    const state = `${refused} Flux has forgotten ${it}, and ${ids.length === 1 ? 'it is' : 'they are'} still there.${held}`
    const advice = `${mend} Then delete ${it} by hand (${commands('delete', leftovers, context)}): no later pass will.`
    const title = `${subject} ${ids.length === 1 ? 'was' : 'were'} left behind because ${why}`
    return thisDeploy
      ? {
          ...common,
          code: 'prune-orphan',
          severity: 'error',
          class: 'real',
          title,
          message: `${title}. ${state}`,
          advice,
        }
      : {
          ...common,
          code: 'prune-earlier',
          severity: 'warning',
          title,
          message: `${title}. In an earlier deploy, ${state}`,
          advice,
        }
  }
  const obstacle =
    found.state === 'unknown'
      ? `its look-up ${found.error.status === 403 ? 'was forbidden' : 'failed'} (${describeRequest(found.error.request)})`
      : 'the layer applies to another cluster (spec.kubeConfig)'
  const where = found.state === 'unknown' ? '' : ' in that cluster'
  const grant = found.state === 'unknown' ? ' With that permission the gate would check by itself.' : ''
  const title = `${subject} may have been left behind because ${why}`
  const state = `${refused} The gate can't verify that ${ids.length === 1 ? 'it has' : 'they have'} gone since, because ${obstacle}.`
  const unresolved = {
    ...common,
    title,
    message: `${title}. ${thisDeploy ? '' : 'In an earlier deploy, '}${state}`,
    advice: `Check by hand${where} with ${commands('get', leftovers, context)}, and delete what is left.${thisDeploy ? ` ${moveOn(layerId, context)}` : ''}${grant}`,
  }
  return thisDeploy
    ? { ...unresolved, code: 'prune-unresolved', severity: 'error', class: 'real' }
    : { ...unresolved, code: 'prune-earlier', severity: 'warning' }
}

const describeRequest = ({ verb, resource, namespace }: { verb: string; resource: string; namespace?: string }) =>
  `${verb} ${resource}${namespace ? ` in the namespace ${namespace}` : ''}`

export function unnamedFinding(
  layerId: string,
  { revisions: [revision], message }: FailedPrune,
  { context }: Settings,
): PlacedFinding {
  const layer = refOfId(layerId)
  const labels = `kustomize.toolkit.fluxcd.io/name=${layer.name},kustomize.toolkit.fluxcd.io/namespace=${layer.namespace}`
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
    advice: `Check by hand: look for "delete failed" in kustomize-controller's log, or compare \`kubectl get <kind> -A -l ${labels}\` with ${flux('tree', layer, context)}, and delete what is left. ${moveOn(layerId, context)}`,
    evidence: message ? [message] : undefined,
    object: layer,
    places: [{ object: layer }],
  }
}
