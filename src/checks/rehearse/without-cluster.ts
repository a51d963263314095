/** `checks: render`. It runs the pipeline for each cluster in the repository, and says once what they share. */
import { availableParallelism } from 'node:os'
import type { Results } from '../../findings.ts'
import { mapAtMost } from '../../lists.ts'
import { bootstrapped, clusterOfBase } from '../../rehearsal/build/base-cluster.ts'
import { isBuilt } from '../../rehearsal/build/builder.ts'
import type { Renderer } from '../../rehearsal/build/helm/renderer.ts'
import { rendererFor } from '../../rehearsal/build/index.ts'
import { reachOf } from '../../rehearsal/build/reach.ts'
import { type Rehearsal, rehearse, type SharedInputs } from '../../rehearsal/index.ts'
import { readRevisionsOfBase } from '../../rehearsal/source/base.ts'
import { readCheckout } from '../../rehearsal/source/checkout.ts'
import { clustersIn, clustersOfChange, foldersOf, requireNamedFolders } from '../../rehearsal/source/clusters.ts'
import { UsageError } from '../../usage-error.ts'
import { someOf } from '../../words.ts'
import { resultsOf } from './findings.ts'
import { removedClusterFinding } from './remarks.ts'

const forEach = <T, R>(clusters: T[], work: (cluster: T) => Promise<R>) =>
  mapAtMost(availableParallelism(), clusters, work)

export async function render(shared: SharedInputs): Promise<Results> {
  const { context, scratch } = shared
  const { settings, progress } = context
  const revisions = await revisionsOf(shared)
  const { clusters, removed } = clustersOfChange(revisions, settings)
  const folders = clusters.map(({ folder }) => folder)
  progress.note(`Rendering ${someOf(folders, 5)} against ${revisions.baseName}. No cluster is asked.`)

  const inputs = { ...shared, revisions }
  const reached = await forEach(clusters, async (cluster) => {
    const start = await bootstrapped(cluster, inputs, settings)
    return { ...start, ...(await reachOf({ ...inputs, ...start })) }
  })
  const byCluster = new Map<string, Results>()
  const unbuilt: string[] = []
  const unselected: UsageError[] = []
  let renderer: Renderer | undefined
  for (const start of reached.filter(({ mayBeTouched }) => mayBeTouched)) {
    const base = await clusterOfBase(start, inputs, settings)
    // The clusters share one renderer, so that each chart is fetched once.
    renderer ??= rendererFor(base.current, context, scratch)
    try {
      const rehearsal = await rehearse({ ...inputs, ...base, renderer })
      byCluster.set(start.folder, resultsOf(rehearsal, 'render'))
      // A layer that does not build with the change either is reported as such, and a new cluster held nothing.
      if (foldersOf(revisions.base).has(start.folder))
        unbuilt.push(...base.unbuilt.filter((id) => !failsToBuild(id, rehearsal)))
    } catch (error) {
      // `kustomizations` may name a layer that only some of the clusters have.
      if (!(error instanceof UsageError) || error.finding.code !== 'selection-empty') throw error
      unselected.push(error)
    }
  }
  if (unselected.length === clusters.length) throw unselected.at(-1)

  const all = [...byCluster.values()]
  const foreign = reached.flatMap((it) => it.onOtherSources)
  const astray = reached.filter((it) => !it.mayBeTouched && !foldersOf(revisions.base).has(it.folder))
  const gaps = new Set([
    ...all.flatMap((it) => it.changesIncomplete ?? []),
    ...gapAbout(unbuilt, 'What these apply now is unknown, as the base does not build here'),
    ...gapAbout(
      astray.map(({ folder }) => folder),
      'These new clusters were not built, as their root Kustomization names another folder',
    ),
    ...gapAbout(
      foreign,
      'These were not built, though they name a changed folder. If their source is this repository, set `source` to it',
    ),
  ])
  const images = new Map(all.flatMap((it) => it.imagesNotChecked ?? []).map((it) => [it.image, it]))
  return {
    clusters: folders,
    findings: [...withClusters(byCluster, (it) => it.findings), ...removed.map(removedClusterFinding)],
    changes: withClusters(byCluster, (it) => it.changes ?? []),
    changesIncomplete: gaps.size > 0 ? [...gaps] : undefined,
    imagesNotChecked: images.size > 0 ? [...images.values()] : undefined,
  }
}

/** The kind of source decides how the files are read, so the roots are built from the checkout first. */
async function revisionsOf(shared: SharedInputs) {
  const { context, scratch } = shared
  const { settings } = context
  const checkout = await readCheckout(context, scratch)
  requireNamedFolders(checkout.files, settings)
  const inputs = { ...shared, revisions: { next: checkout.files } }
  const roots = await forEach(clustersIn(checkout.files, settings), (it) => bootstrapped(it, inputs, settings))
  const sources = roots.map(({ source }) => source)
  return readRevisionsOfBase(context, checkout, scratch, sources)
}

function failsToBuild(layer: string, { builds }: Rehearsal): boolean {
  const affected = builds.after.affected.get(layer)
  return affected !== undefined && !isBuilt(affected.next)
}

const gapAbout = (names: string[], why: string): string[] =>
  names.length > 0 ? [`${why}: ${someOf([...new Set(names)], 5)}.`] : []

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
