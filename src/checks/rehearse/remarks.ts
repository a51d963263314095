/** What a rehearsal says of itself. None of it is an error. */
import type { Finding } from '../../findings.ts'
import { ruleToAdd } from '../../kube/permission.ts'
import { append } from '../../lists.ts'
import type { Recovery } from '../../rehearsal/attempt/retrier.ts'
import type { Rehearsal } from '../../rehearsal/outcome.ts'
import { someOf } from '../../words.ts'

/** A dry run returns the object, and these decide who may do what. */
const WITHHELD = /\.(rbac\.authorization|admissionregistration)\.k8s\.io$/

export function remarksOf({ recoveries, forbidden, behind, source }: Rehearsal): Finding[] {
  const byCause = new Map<string, Recovery[]>()
  for (const recovery of recoveries) append(byCause, recovery.cause.cause, recovery)
  const remarks = [...byCause.values()].map((group): Finding => {
    const { cause, failure } = group[0] as Recovery
    return {
      check: 'rehearse',
      code: 'recovered',
      severity: 'warning',
      title: `Recovered after ${cause.summary}`,
      message: `${someOf(
        group.map(({ subject }) => subject),
        5,
      )} passed on a retry. Before that, ${cause.summary} (${cause.cause}).`,
      advice: 'This change needs nothing. If it keeps happening, show this to whoever runs the cluster.',
      evidence: [failure.message],
      cause: cause.cause,
    }
  })
  const kinds = [...new Set(forbidden.map(({ resource }) => resource))].filter((resource) => !WITHHELD.test(resource))
  if (kinds[0]) {
    remarks.push({
      check: 'rehearse',
      code: 'kind-not-permitted',
      severity: 'notice',
      title: `The account may not try ${someOf(kinds, 3)}`,
      message: `The account may not send dry runs of ${someOf(kinds, 10)}, so those objects were not rehearsed.`,
      advice: `Check that \`kubeconfig\` is the account of rbac/rehearse.yaml: under any other, this rule would allow real writes. ${ruleToAdd({ verb: 'get, list, create, patch, delete', resource: kinds[0] })}`,
    })
  }
  if (behind) {
    remarks.push({
      check: 'rehearse',
      code: 'checkout-behind',
      severity: 'notice',
      title: 'The checkout is behind the cluster',
      message: `${source} serves commits that the checkout lacks, so the two were merged for the rehearsal.`,
      advice: 'Update the branch to rehearse exactly what it holds.',
    })
  }
  return remarks
}
