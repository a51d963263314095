/** Rehearses the checkout against the cluster: builds what it affects, compares, and tries the difference. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { RunContext } from '../context.ts'
import { selector } from '../deploy/selection.ts'
import type { ObjectRef } from '../findings.ts'
import { objectId } from '../flux/objects.ts'
import { commitOf } from '../flux/revision.ts'
import type { Cluster } from '../kube/cluster.ts'
import { Retrier } from './attempt/retrier.ts'
import { Builder } from './build/builder.ts'
import { examine } from './examine.ts'
import { Live } from './live.ts'
import type { Rehearsal } from './outcome.ts'
import { planLayers } from './planner.ts'
import { readRevisions } from './source/base.ts'
import { readCheckout } from './source/checkout.ts'
import { findSource, requireLayers } from './start.ts'

/** `accepted` are the objects whose loss is no trouble. */
export async function rehearse(
  context: RunContext,
  connecting: Promise<Cluster>,
  accepted: ObjectRef[],
): Promise<Rehearsal> {
  const { settings, progress, signal } = context
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'flux-deploy-gate-')))
  const removeScratch = () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })
  process.once('exit', removeScratch)

  const reading = connecting.then(async (cluster) => {
    const live = new Live(cluster)
    return { live, source: await findSource(context, live) }
  })
  const [checkout, { live, source }] = await Promise.all([readCheckout(context, scratch), reading])

  const { artifact } = source.status ?? {}
  const commit = artifact && commitOf(artifact)
  const revisions = await readRevisions(checkout, commit, scratch)
  progress.note(
    `Rehearsing the checkout on ${objectId(source)}, against ${revisions.base ? commit?.hex : 'the live objects'}`,
  )

  const retrier = new Retrier(context)
  const planned = await planLayers({
    source,
    revisions,
    live,
    scratch,
    builder: new Builder(live, retrier, scratch, signal),
  })
  const selection = selector(settings.kustomizations)
  requireLayers(planned, selection, revisions.base !== undefined)
  const found = await examine({ planned, revisions, live, retrier, selection, accepted })
  return {
    ...found,
    source: objectId(source),
    liveLayers: planned.future.liveLayers,
    retries: retrier.retries,
    recoveries: retrier.recoveries,
    behind: revisions.behind ?? false,
  }
}
