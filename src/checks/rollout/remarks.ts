/** What a green must not keep quiet about: pods that will not roll, and objects that were not checked. */
import type { RolloutsOutcome } from '../../deploy/rollouts/outcome.ts'
import type { Rollout } from '../../deploy/rollouts/rollout.ts'
import { idOf } from '../../findings.ts'
import type { ApiError } from '../../kube/cluster.ts'
import { ruleToAdd } from '../../kube/permission.ts'
import type { Settings } from '../../settings/settings.ts'
import { count, someOf } from '../../words.ts'
import { ALREADY_FAILING } from '../advice.ts'
import type { DeployFinding } from '../deploy-finding.ts'

const HOLDS = {
  paused: ['it is paused', 'Remove spec.paused to roll it out.', 'paused'],
  OnDelete: [
    'its update strategy is OnDelete',
    'Delete its old pods to replace them, or use RollingUpdate.',
    'updateStrategy',
  ],
  partition: ['it has a partition', 'Lower the partition to update the rest.', 'updateStrategy'],
} as const

export function remarksOnReady({ ref, state }: Rollout): DeployFinding[] {
  const { heldBy, pods, symptom } = state ?? {}
  const id = idOf(ref)
  const common = { check: 'rollout', severity: 'warning', object: ref } as const
  const remarks: DeployFinding[] = []
  if (heldBy && pods) {
    const [why, advice, field] = HOLDS[heldBy]
    const updated = `${pods.updated} of ${count(pods.wanted, 'pod')} ${pods.updated === 1 ? 'is' : 'are'} updated`
    const message = `${id} will not roll out by itself, because ${why}: ${updated}.`
    const places = [{ object: ref, hint: { field } }]
    remarks.push({
      ...common,
      code: 'rollout-held',
      title: `${id} will not roll out by itself: ${updated}`,
      message,
      advice,
      places,
    })
  }
  if (symptom) {
    remarks.push({
      ...common,
      code: 'rollout-degraded',
      title: `${id} has an older pod that is not Ready`,
      message: `This deploy changed ${id} without replacing its pods, and of its pod ${symptom.pod}, ${symptom.summary}. ${ALREADY_FAILING}`,
      advice: symptom.advice,
      cause: symptom.cause,
    })
  }
  return remarks
}

/** The resources of the shipped roles. Any other kind is judged only where the account may read it. */
const isShipped = ({ request: { resource } }: ApiError) =>
  /^(?:pods|jobs\.batch|\w+\.(?:apps|gateway\.networking\.k8s\.io))$/.test(resource)

/** One finding for all that the account may not read. */
export function uncheckedFindings({ rollouts, refusals }: RolloutsOutcome, { namedChecks }: Settings): DeployFinding[] {
  const refused = [
    ...rollouts.flatMap(({ phase, ref, refusal }) =>
      phase === 'unread' && refusal ? { what: idOf(ref), refusal } : [],
    ),
    ...refusals.map((refusal) => ({ what: `any changed ${refusal.request.resource}`, refusal })),
  ].filter(({ refusal }) => isShipped(refusal))
  const first = refused[0]?.refusal
  if (!first) return []
  const what = someOf([...new Set(refused.map((it) => it.what))], 5)
  const actions = [...new Set(refused.map(({ refusal: { request } }) => `${request.verb} ${request.resource}`))]
  const text = {
    check: 'rollout' as const,
    title: `The rollout of ${what} was not checked`,
    message: `The gate did not check the rollout of ${what}, because it may not ${someOf(actions, 5)}.`,
    advice: `Apply this version's rbac/read-write.yaml or rbac/read-only.yaml, which can read workloads and their pods. With a role of your own, start here. ${ruleToAdd(first.request)}`,
    evidence: [first.message],
  }
  return namedChecks.includes('rollout')
    ? [{ ...text, code: 'permission-missing', severity: 'error', class: 'usage' }]
    : [{ ...text, code: 'rollout-unchecked', severity: 'warning' }]
}
