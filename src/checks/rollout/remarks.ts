/** What a green must not keep quiet about: pods that will not roll, and objects that were not checked. */
import type { RolloutsOutcome } from '../../deploy/rollouts/outcome.ts'
import type { Rollout } from '../../deploy/rollouts/rollout.ts'
import { idOf } from '../../findings.ts'
import type { ApiError } from '../../kube/cluster.ts'
import { ruleToAdd } from '../../kube/permission.ts'
import type { Settings } from '../../settings/settings.ts'
import { count, someOf } from '../../words.ts'
import { ruleOf } from '../../workloads/index.ts'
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

/** The resources of the shipped roles. */
const isShipped = ({ request: { resource } }: ApiError) =>
  /^(?:pods|jobs\.batch|\w+\.(?:apps|gateway\.networking\.k8s\.io))$/.test(resource)

/** One finding for all that the shipped roles would allow, and one for the kinds that they can't name. */
export function uncheckedFindings({ rollouts, refusals }: RolloutsOutcome, { namedChecks }: Settings): DeployFinding[] {
  const refused = [
    ...rollouts.flatMap(({ phase, ref, refusal }) =>
      phase === 'unread' && refusal ? { what: idOf(ref), refusal, isCore: !ruleOf(ref)?.optional } : [],
    ),
    ...refusals.map((refusal) => ({
      what: `any changed ${refusal.request.resource}`,
      refusal,
      isCore: isShipped(refusal),
    })),
  ]
  const describe = (group: typeof refused) => {
    const what = someOf([...new Set(group.map((it) => it.what))], 5)
    const actions = [...new Set(group.map(({ refusal: { request } }) => `${request.verb} ${request.resource}`))]
    return {
      check: 'rollout' as const,
      title: `The rollout of ${what} was not checked`,
      message: `The gate did not check the rollout of ${what}, because it may not ${someOf(actions, 5)}.`,
      evidence: group.slice(0, 1).map(({ refusal }) => refusal.message),
    }
  }
  const [core, custom] = [refused.filter((it) => it.isCore), refused.filter((it) => !it.isCore)]
  const findings: DeployFinding[] = []
  if (core[0]) {
    const advice = `Apply this version's rbac/read-write.yaml or rbac/read-only.yaml, which let it read workloads and their pods. In a role of your own, start here: ${ruleToAdd(core[0].refusal.request)}`
    findings.push(
      namedChecks.includes('rollout')
        ? { ...describe(core), advice, code: 'permission-missing', severity: 'error', class: 'usage' }
        : {
            ...describe([...core, ...custom]),
            advice: `${advice} Or leave \`rollout\` out of \`checks\`.`,
            code: 'rollout-unchecked',
            severity: 'warning',
          },
    )
  } else if (custom[0]) {
    findings.push({
      ...describe(custom),
      advice: ruleToAdd(custom[0].refusal.request),
      code: 'rollout-unchecked',
      severity: 'notice',
    })
  }
  return findings
}
