/** What a rehearsal says of itself: its retries, its account, its checkout and its clusters. */
import type { CheckName, Finding } from '../../findings.ts'
import { ruleToAdd } from '../../kube/permission.ts'
import { groupBy } from '../../lists.ts'
import type { Rehearsal } from '../../rehearsal/index.ts'
import type { Recovery } from '../../rehearsal/retrier.ts'
import type { ClusterFolder } from '../../rehearsal/source/clusters.ts'
import { someOf } from '../../words.ts'

/** The role lacks these on purpose: a dry run returns the object, and these decide who may do what. */
const WITHHELD = /\.(rbac\.authorization|admissionregistration)\.k8s\.io$/

export function recoveryFindings(recoveries: Recovery[], check: CheckName): Finding[] {
  return groupBy(recoveries, ({ cause }) => cause.cause).map((group): Finding => {
    const [{ cause, failure }] = group
    const subjects = group.map(({ subject }) => subject)
    return {
      check,
      code: 'recovered',
      severity: 'warning',
      title: `Recovered after ${cause.summary}`,
      message: `${someOf(subjects, 5)} passed on a retry. Before that, ${cause.summary} (${cause.cause}).`,
      advice: 'This change needs nothing. If it keeps happening, show this to whoever runs the cluster.',
      evidence: [failure.message],
      cause: cause.cause,
    }
  })
}

export function permissionFindings({ forbidden, mayTryNothing }: Rehearsal): Finding[] {
  if (mayTryNothing) {
    return [
      {
        check: 'rehearse',
        code: 'permission-missing',
        severity: 'error',
        class: 'usage',
        title: 'The account may not send dry runs',
        message:
          'Nothing was rehearsed: the account in `kubeconfig` may not try even a ConfigMap. It may be the account of the deploy.',
        advice:
          'Apply rbac/rehearse.yaml, and use a kubeconfig of its account. `checks: render` needs no account at all.',
      },
    ]
  }
  const kinds = [...new Set(forbidden.map(({ resource }) => resource))].filter((resource) => !WITHHELD.test(resource))
  if (!kinds[0]) return []
  const rule = ruleToAdd({ verb: 'get, list, create, patch, delete', resource: kinds[0] })
  return [
    {
      check: 'rehearse',
      code: 'kind-not-permitted',
      severity: 'notice',
      title: `The account may not try ${someOf(kinds, 3)}`,
      message: `The account may not send dry runs of ${someOf(kinds, 10)}, so those objects were not rehearsed.`,
      advice: `Check that \`kubeconfig\` is the account of rbac/rehearse.yaml: under any other, this rule would allow real writes. ${rule}`,
    },
  ]
}

export const behindNotice = (source: string): Finding => ({
  check: 'rehearse',
  code: 'checkout-behind',
  severity: 'notice',
  title: 'The checkout is behind the cluster',
  message: `${source} serves commits that the checkout lacks, so the two were merged for the rehearsal.`,
  advice: 'Update the branch to rehearse exactly what it holds.',
})

export const removedClusterFinding = ({ folder }: ClusterFolder): Finding => ({
  check: 'render',
  code: 'cluster-removed',
  severity: 'warning',
  title: `The change removes or moves the cluster at ${folder}`,
  message: `On the base, ${folder} is a cluster's root folder. With the change, that folder or what marks it is gone.`,
  advice: 'If the cluster still runs, check the path that its root Kustomization or FluxInstance names.',
})
