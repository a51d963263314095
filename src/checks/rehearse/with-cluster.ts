/** `checks: rehearse`. Another check can share its connection and its result, through `alsoCheck`. */
import type { Finding, Results } from '../../findings.ts'
import { objectId } from '../../flux/objects.ts'
import { commitOf } from '../../flux/revision.ts'
import type { Cluster } from '../../kube/cluster.ts'
import { connect } from '../../kube/connect.ts'
import { rendererFor } from '../../rehearsal/build/index.ts'
import { type Rehearsal, rehearse, type SharedInputs } from '../../rehearsal/index.ts'
import { LiveCluster } from '../../rehearsal/live-cluster.ts'
import { readRevisions } from '../../rehearsal/source/base.ts'
import { readCheckout } from '../../rehearsal/source/checkout.ts'
import { clusterFailure } from '../cluster-failure.ts'
import { resultsOf } from './findings.ts'
import { behindNotice, permissionFindings } from './remarks.ts'

export type AlsoCheck = (cluster: Cluster, rehearsal: Rehearsal) => Promise<Finding[]>

export async function rehearseOnCluster(shared: SharedInputs, alsoCheck: AlsoCheck): Promise<Results> {
  const { context, scratch, retrier } = shared
  const { settings, signal, progress } = context
  const connecting = connect({ ...settings, signal, note: progress.note })
  try {
    const reading = connecting.then(async (cluster) => {
      const current = new LiveCluster(cluster)
      return { current, source: await current.source(context) }
    })
    const [checkout, { current, source }] = await Promise.all([readCheckout(context, scratch), reading])
    const { artifact } = source.status ?? {}
    const commit = artifact && commitOf(artifact)
    const revisions = await readRevisions(checkout, commit, scratch, [source])
    const id = objectId(source)
    progress.note(`Rehearsing the checkout on ${id}, against ${revisions.base ? commit?.hex : 'the live objects'}`)

    const renderer = rendererFor(current, context, scratch)
    const rehearsal = await rehearse({ ...shared, current, renderer, source, revisions })
    const results = resultsOf(rehearsal, 'rehearse')
    const findings = [
      ...results.findings,
      ...permissionFindings(rehearsal),
      ...(revisions.behind ? [behindNotice(id)] : []),
      ...(await alsoCheck(current.cluster, rehearsal)),
    ]
    return {
      ...results,
      findings,
      deploy: { source: id, revision: '', ready: false, retries: retrier.retries, layers: [] },
    }
  } catch (error) {
    const failure = clusterFailure(error, 'rehearse')
    if (!failure) throw error
    return { findings: [failure] }
  } finally {
    connecting.then(
      (cluster) => cluster.close(),
      () => {},
    )
  }
}
