/** The list of what changed, why it may be incomplete, and the changes that deserve a warning. */
import type { Gap, SeenChange } from '../../deploy/changes/evidence.ts'
import type { RolloutsOutcome } from '../../deploy/rollouts/outcome.ts'
import { idOf, type Results } from '../../findings.ts'
import { refOfId } from '../../flux/objects.ts'
import { append } from '../../lists.ts'
import { count, someOf } from '../../words.ts'
import { WORKLOAD_KINDS } from '../../workloads/index.ts'
import type { DeployFinding } from '../deploy-finding.ts'

const MOST_NAMED = 10

const GAPS: Record<Gap, (layers: string) => string> = {
  'no-events': (layers) =>
    `No Event says what ${layers} changed: Flux may drop them, and they expire. Workloads were found by their own times, but other objects and deletions may be missing.`,
  'unseen-before': (layers) =>
    `The gate has no inventory of ${layers} from before the deploy, so what was removed may be missing.`,
  'other-cluster': (layers) =>
    `What ${layers} applied is in another cluster (spec.kubeConfig), where no rollout was checked.`,
  unfinished: (layers) => `The run ended before ${layers} had finished.`,
}

export function listChanges({
  changes,
  gaps,
  refusals,
  isUndated,
}: RolloutsOutcome): Pick<Results, 'changes' | 'changesIncomplete'> {
  const layersBy = new Map<Gap, string[]>()
  for (const { gap, layer } of gaps) append(layersBy, gap, layer)
  const resources = [...new Set(refusals.map(({ request }) => request.resource))]
  const reasons = [
    ...[...layersBy].map(([gap, layers]) => GAPS[gap](someOf(layers, 3))),
    ...(resources.length > 0 ? [`The gate may not list ${someOf(resources, 5)}.`] : []),
    ...(isUndated
      ? ['A later commit was judged, and the checkout does not hold this one, so its time is unknown.']
      : []),
  ]
  return {
    changes: changes.map(({ unconfirmed: _unconfirmed, ...change }) => change),
    changesIncomplete: reasons.length > 0 ? reasons : undefined,
  }
}

/** Deleting one of these deletes data, or other objects. */
const holdsData = ({ object: { kind } }: SeenChange) =>
  ['Namespace', 'PersistentVolumeClaim', 'CustomResourceDefinition'].includes(kind)

/** An object that Flux logs as skipped was marked to stay, which is news only if it goes on running pods. */
const isForgotten = ({ action, object, unconfirmed }: SeenChange) =>
  action === 'left-running' &&
  (unconfirmed || [...WORKLOAD_KINDS.map(({ kind }) => kind), 'CronJob'].includes(object.kind))

const named = (changes: SeenChange[]) =>
  someOf(
    changes.map(({ object }) => idOf(object)),
    MOST_NAMED,
  )

export function changeWarnings({ changes }: RolloutsOutcome): DeployFinding[] {
  const groups = new Map<string, [SeenChange, ...SeenChange[]]>()
  for (const change of changes) {
    const { action, layer, unconfirmed } = change
    const isLoss = (action === 'deleted' || action === 'recreated') && holdsData(change)
    if (isLoss || isForgotten(change)) append(groups, [action, layer, isLoss && !unconfirmed].join(), change)
  }
  return [...groups.values()].map((group) => {
    const [{ action, layer, object, unconfirmed }] = group
    const subject = group.length > 1 ? count(group.length, 'object') : idOf(object)
    const was = group.length > 1 ? 'were' : 'was'
    const common = {
      check: 'rollout' as const,
      severity: 'warning' as const,
      object,
      places: [{ object: refOfId(layer) }],
    }
    if (action === 'left-running') {
      return {
        ...common,
        code: 'left-running',
        title: `${subject} ${was} removed from Git and left running`,
        message: `${named(group)} ${was} removed from Git, but ${layer} deleted nothing of that: pruning is off for the layer or the object, or the layer was suspended.`,
        advice: 'Flux no longer manages what is left. Delete it by hand, unless it is meant to stay.',
      }
    }
    const fate = action === 'deleted' ? 'deleted' : 'deleted and recreated'
    const doubt = unconfirmed
      ? ' That is by the inventory alone: an object that is marked to be kept may have been spared.'
      : ''
    return {
      ...common,
      code: 'data-deleted',
      title: `${subject} ${was} ${fate}`,
      message: `${named(group)} ${was} ${fate} by this deploy (${layer}), with whatever ${group.length > 1 ? 'they' : 'it'} held.${doubt}`,
      advice:
        'If that was not meant, restore it from a backup. To rename or move a layer safely, first deploy it with `prune: false`.',
    }
  })
}
