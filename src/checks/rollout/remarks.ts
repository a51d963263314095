/** What a green must not keep quiet about: pods that will not roll, and objects that were not checked. */
import type { Rollout, RolloutsOutcome } from '../../deploy/outcome.ts'
import { idOf } from '../../findings.ts'
import type { ApiError } from '../../kube/cluster.ts'
import { ruleToAdd } from '../../kube/permission.ts'
import type { Settings } from '../../settings/settings.ts'
import { someOf } from '../../words.ts'
import { ALREADY_FAILING } from '../advice.ts'
import type { DeployFinding } from '../deploy-finding.ts'

export function remarksOnReady({ ref, state }: Rollout): DeployFinding[] {
  const common = { check: 'rollout', severity: 'warning' } as const
  const warnings = (state?.warnings ?? []).map(({ object = ref, message, hint, ...text }) => ({
    ...common,
    ...text,
    message: `${idOf(object)} ${message}.`,
    object,
    places: [{ object, field: hint?.field, text: hint?.value }],
  }))
  const diagnosis = state?.diagnosis
  if (!diagnosis) return warnings
  const degraded = {
    ...common,
    code: 'rollout-degraded',
    object: ref,
    title: `${idOf(ref)} has an older pod that is not Ready`,
    message: `This deploy changed ${idOf(ref)} without replacing its pods. In the pod ${diagnosis.pod}, ${diagnosis.summary}. ${ALREADY_FAILING}`,
    advice: diagnosis.advice,
    cause: diagnosis.cause,
  } as const
  return [...warnings, degraded]
}

/** Without workloads, pods and routes nothing is judged. Any other kind is judged only where the account may read it. */
const isEssential = ({ request: { resource } }: ApiError) =>
  /^(?:pods|jobs\.batch|\w+\.(?:apps|gateway\.networking\.k8s\.io))$/.test(resource)

/** One finding for all that the account may not read. */
export function uncheckedFindings({ rollouts, refusals }: RolloutsOutcome, { namedChecks }: Settings): DeployFinding[] {
  const essential = [
    ...rollouts.flatMap(({ phase, ref, refusal }) =>
      phase === 'unread' && refusal ? { what: idOf(ref), refusal } : [],
    ),
    ...refusals.map((refusal) => ({ what: `any changed ${refusal.request.resource}`, refusal })),
  ].filter(({ refusal }) => isEssential(refusal))
  const partial = rollouts.flatMap(({ ref, state }) =>
    (state?.unchecked ?? []).map((refusal) => ({ what: idOf(ref), refusal })),
  )
  const refused = [...essential, ...partial]
  const first = refused[0]?.refusal
  if (!first) return []
  const what = someOf([...new Set(refused.map((it) => it.what))], 5)
  const actions = [...new Set(refused.map(({ refusal: { request } }) => `${request.verb} ${request.resource}`))]
  const text = {
    check: 'rollout' as const,
    title: 'The account may not read all that rollout needs',
    message: `The gate did not ${essential.length > 0 ? '' : 'fully '}check ${what}, because it may not ${someOf(actions, 5)}.`,
    advice: `Apply this version's rbac/read-write.yaml or rbac/read-only.yaml. With a role of your own, start here. ${ruleToAdd(first.request)}`,
    evidence: [first.message],
  }
  return namedChecks.includes('rollout') && essential.length > 0
    ? [{ ...text, code: 'permission-missing', severity: 'error', class: 'usage' }]
    : [{ ...text, code: 'rollout-unchecked', severity: 'warning' }]
}
