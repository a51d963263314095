/** `checks: render`. It runs the pipeline for each cluster in the repository, and says once what they share. */
import { availableParallelism } from 'node:os'
import type { Results } from '../../findings.ts'
import { mapAtMost } from '../../lists.ts'
import { clusterOfBase, rootIn } from '../../rehearsal/build/base-cluster.ts'
import type { Renderer } from '../../rehearsal/build/helm/renderer.ts'
import { rendererFor } from '../../rehearsal/build/index.ts'
import { rehearse, type SharedInputs } from '../../rehearsal/index.ts'
import { readRevisionsOfBase } from '../../rehearsal/source/base.ts'
import { readCheckout } from '../../rehearsal/source/checkout.ts'
import { clusterFolders } from '../../rehearsal/source/clusters.ts'
import { UsageError } from '../../usage-error.ts'
import { someOf } from '../../words.ts'
import { resultsOf } from './findings.ts'

export async function render(shared: SharedInputs): Promise<Results> {
  const { context, scratch } = shared
  const { settings, progress } = context
  const checkout = await readCheckout(context, scratch)
  const folders = clusterFolders(checkout.files, settings)
  // The kind of source decides how the files are read, so the roots are built from the checkout first.
  const roots = await mapAtMost(availableParallelism(), folders, (it) =>
    rootIn(it, { ...shared, revisions: { next: checkout.files } }, settings),
  )
  const revisions = await readRevisionsOfBase(
    context,
    checkout,
    scratch,
    roots.map(({ source }) => source),
  )
  progress.note(`Rendering ${someOf(folders, 5)} against ${revisions.baseName}. No cluster is asked.`)

  const byCluster = new Map<string, Results>()
  let renderer: Renderer | undefined
  let unselected: UsageError | undefined
  for (const folder of folders) {
    const { current, source, unbuilt } = await clusterOfBase(folder, { ...shared, revisions }, settings)
    // The clusters share one renderer, so that each chart is fetched once.
    renderer ??= rendererFor(current, context, scratch)
    try {
      const rehearsal = await rehearse({ ...shared, current, source, revisions, renderer })
      const unseen = unbuilt.filter((id) => !rehearsal.builds.after.affected.has(id))
      if (unseen.length > 0)
        rehearsal.gaps.push(`What these apply is unknown, as the base does not build here: ${someOf(unseen, 5)}.`)
      byCluster.set(folder, resultsOf(rehearsal, 'render'))
    } catch (error) {
      // `kustomizations` may name a layer that only some of the clusters have.
      if (!(error instanceof UsageError) || error.finding.code !== 'selection-empty') throw error
      unselected = error
    }
  }
  if (byCluster.size === 0) throw unselected

  const all = [...byCluster.values()]
  const gaps = [...new Set(all.flatMap((it) => it.changesIncomplete ?? []))]
  const images = [...new Map(all.flatMap((it) => it.imagesNotChecked ?? []).map((it) => [it.image, it])).values()]
  return {
    clusters: [...byCluster.keys()],
    findings: withClusters(byCluster, (it) => it.findings),
    changes: withClusters(byCluster, (it) => it.changes ?? []),
    changesIncomplete: gaps.length > 0 ? gaps : undefined,
    imagesNotChecked: images.length > 0 ? images : undefined,
  }
}

/** Each distinct item once, with the clusters that have it. */
function withClusters<T extends object>(byCluster: Map<string, Results>, itemsOf: (results: Results) => T[]) {
  const merged = new Map<string, T & { clusters: string[] }>()
  for (const [folder, results] of byCluster) {
    for (const item of itemsOf(results)) {
      const key = JSON.stringify(item)
      merged.set(key, { ...item, clusters: [...(merged.get(key)?.clusters ?? []), folder] })
    }
  }
  return [...merged.values()]
}
