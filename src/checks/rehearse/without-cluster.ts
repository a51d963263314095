/** `checks: render`. It runs the pipeline for each cluster in the repository, and says once what they share. */
import { availableParallelism } from 'node:os'
import type { Results } from '../../findings.ts'
import { mapAtMost } from '../../lists.ts'
import { bootstrapped, clusterOfBase } from '../../rehearsal/build/base-cluster.ts'
import { isBuilt } from '../../rehearsal/build/builder.ts'
import type { Renderer } from '../../rehearsal/build/helm/renderer.ts'
import { rendererFor } from '../../rehearsal/build/index.ts'
import { reachOf } from '../../rehearsal/build/reach.ts'
import { rehearse, type SharedInputs } from '../../rehearsal/index.ts'
import { readRevisionsOfBase } from '../../rehearsal/source/base.ts'
import { readCheckout } from '../../rehearsal/source/checkout.ts'
import {
  type ClusterFolder,
  clusterMissing,
  clustersIn,
  foldersOf,
  requireNamedFolders,
} from '../../rehearsal/source/clusters.ts'
import { UsageError } from '../../usage-error.ts'
import { someOf } from '../../words.ts'
import { resultsOf } from './findings.ts'
import { removedClusterFinding } from './remarks.ts'

const forEach = <T>(clusters: ClusterFolder[], work: (cluster: ClusterFolder) => Promise<T>) =>
  mapAtMost(availableParallelism(), clusters, work)

export async function render(shared: SharedInputs): Promise<Results> {
  const { context, scratch } = shared
  const { settings, progress } = context
  const checkout = await readCheckout(context, scratch)
  requireNamedFolders(checkout.files, settings)
  // The kind of source decides how the files are read, so the roots are built from the checkout first.
  const ofCheckout = { ...shared, revisions: { next: checkout.files } }
  const sources = await forEach(
    clustersIn(checkout.files, settings),
    async (it) => (await bootstrapped(it, ofCheckout, settings)).source,
  )
  const revisions = await readRevisionsOfBase(context, checkout, scratch, sources)

  const present = clustersIn(revisions.next, settings)
  // A change that breaks or removes a cluster's mark must not take that cluster out of the check.
  const unmarked = clustersIn(revisions.base, settings).filter(
    (it) => !present.some(({ folder }) => folder === it.folder),
  )
  const clusters = [...present, ...unmarked.filter(({ folder }) => foldersOf(revisions.next).has(folder))]
  const folders = clusters.map(({ folder }) => folder)
  if (clusters.length === 0) {
    const message = 'No cluster was found. No folder has the files of `flux bootstrap`, and no FluxInstance names one.'
    throw clusterMissing(message, checkout.files)
  }
  progress.note(`Rendering ${someOf(folders, 5)} against ${revisions.baseName}. No cluster is asked.`)

  const inputs = { ...shared, revisions }
  const reaches = await forEach(clusters, async (it) =>
    reachOf({ ...inputs, ...(await bootstrapped(it, inputs, settings)) }),
  )
  const touched = clusters.filter((_cluster, index) => reaches[index]?.mayBeTouched)
  const byCluster = new Map<string, Results>()
  const unbuilt = new Set<string>()
  let renderer: Renderer | undefined
  let unselected: UsageError | undefined
  for (const cluster of touched) {
    const { unbuilt: unknown, ...base } = await clusterOfBase(cluster, inputs, settings)
    // The clusters share one renderer, so that each chart is fetched once.
    renderer ??= rendererFor(base.current, context, scratch)
    try {
      const rehearsal = await rehearse({ ...inputs, ...base, renderer })
      // A layer that does not build with the change either is reported as such, and a new cluster held nothing.
      for (const id of foldersOf(revisions.base).has(cluster.folder) ? unknown : []) {
        const { next } = rehearsal.builds.after.affected.get(id) ?? {}
        if (!next || isBuilt(next)) unbuilt.add(id)
      }
      byCluster.set(cluster.folder, resultsOf(rehearsal, 'render'))
    } catch (error) {
      // `kustomizations` may name a layer that only some of the clusters have.
      if (!(error instanceof UsageError) || error.finding.code !== 'selection-empty') throw error
      unselected = error
    }
  }
  if (unselected && byCluster.size === 0 && touched.length === folders.length) throw unselected

  const all = [...byCluster.values()]
  const gaps = [...new Set(all.flatMap((it) => it.changesIncomplete ?? []))]
  const foreign = [...new Set(reaches.flatMap((it) => it.onOtherSources))]
  if (unbuilt.size > 0)
    gaps.push(`What these apply now is unknown, as the base does not build here: ${someOf([...unbuilt], 5)}.`)
  if (foreign.length > 0)
    gaps.push(
      `These were not built, though they name a changed folder. If their source is this repository, set \`source\` to it: ${someOf(foreign, 5)}.`,
    )
  const images = [...new Map(all.flatMap((it) => it.imagesNotChecked ?? []).map((it) => [it.image, it])).values()]
  return {
    clusters: folders,
    findings: [...withClusters(byCluster, (it) => it.findings), ...unmarked.map(removedClusterFinding)],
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
