/** `checks: render`. It runs the pipeline for each cluster in the repository, and says once what they share. */
import { availableParallelism } from 'node:os'
import type { Results } from '../../findings.ts'
import { mapAtMost } from '../../lists.ts'
import { bootstrapped, clusterOfBase } from '../../rehearsal/build/base-cluster.ts'
import type { Renderer } from '../../rehearsal/build/helm/renderer.ts'
import { rendererFor } from '../../rehearsal/build/index.ts'
import { reachOf } from '../../rehearsal/build/reach.ts'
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
  const forEachCluster = <T>(work: (folder: string) => Promise<T>) => mapAtMost(availableParallelism(), folders, work)
  // The kind of source decides how the files are read, so the roots are built from the checkout first.
  const ofCheckout = { ...shared, revisions: { next: checkout.files } }
  const sources = await forEachCluster(async (folder) => (await bootstrapped(folder, ofCheckout, settings)).source)
  const revisions = await readRevisionsOfBase(context, checkout, scratch, sources)
  progress.note(`Rendering ${someOf(folders, 5)} against ${revisions.baseName}. No cluster is asked.`)

  const inputs = { ...shared, revisions }
  const reaches = await forEachCluster(async (folder) =>
    reachOf({ ...inputs, ...(await bootstrapped(folder, inputs, settings)) }),
  )
  const touched = folders.filter((_folder, index) => reaches[index]?.mayBeTouched)
  const byCluster = new Map<string, Results>()
  const unbuilt = new Set<string>()
  let renderer: Renderer | undefined
  let unselected: UsageError | undefined
  for (const folder of touched) {
    const { current, source, ...base } = await clusterOfBase(folder, inputs, settings)
    // The clusters share one renderer, so that each chart is fetched once.
    renderer ??= rendererFor(current, context, scratch)
    try {
      const rehearsal = await rehearse({ ...inputs, current, source, renderer })
      for (const id of base.unbuilt) if (!rehearsal.builds.after.affected.has(id)) unbuilt.add(id)
      byCluster.set(folder, resultsOf(rehearsal, 'render'))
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
    gaps.push(`What these apply is unknown, as the base does not build here: ${someOf([...unbuilt], 5)}.`)
  if (foreign.length > 0)
    gaps.push(`These name a changed folder, but were not built, as \`source\` is not theirs: ${someOf(foreign, 5)}.`)
  const images = [...new Map(all.flatMap((it) => it.imagesNotChecked ?? []).map((it) => [it.image, it])).values()]
  return {
    clusters: folders,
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
