/** Runs `rehearse` or `render`. Both read the checkout, and then run the same pipeline for each cluster. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { RunContext } from '../context.ts'
import type { CheckName, Results } from '../findings.ts'
import { Builder } from '../rehearsal/build/builder.ts'
import { requireFlux } from '../rehearsal/build/flux.ts'
import { Retrier } from '../rehearsal/retrier.ts'
import { recoveryFindings } from './rehearse/remarks.ts'
import type { AlsoCheck } from './rehearse/with-cluster.ts'
import { readRetiredList } from './retired/list.ts'

export async function runRehearsal(context: RunContext): Promise<Results> {
  const { settings, signal } = context
  requireFlux()
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'flux-deploy-gate-')))
  process.once('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }))
  const check: CheckName = settings.checks.includes('render') ? 'render' : 'rehearse'
  const retired = await readRetiredList(context)
  const retrier = new Retrier(context)
  const builder = new Builder(retrier, { scratch, signal })
  const shared = { context, scratch, retrier, builder, accepted: retired.entries.map(({ object }) => object) }

  const checkRetired: AlsoCheck = async (cluster, rehearsal) => {
    if (!settings.checks.includes('retired')) return []
    const { checkRetiredBeforeMerge } = await import('./retired/rehearsed.ts')
    return checkRetiredBeforeMerge(context, cluster, retired.entries, rehearsal)
  }

  // Each is loaded only when it is chosen, since `render` needs none of the code that talks to a cluster.
  const results = await (check === 'render'
    ? import('./rehearse/without-cluster.ts').then((it) => it.render(shared))
    : import('./rehearse/with-cluster.ts').then((it) => it.rehearseOnCluster(shared, checkRetired)))
  const ofList = retired.findings.map((it) => (settings.checks.includes('retired') ? it : { ...it, check }))
  return { ...results, findings: [...ofList, ...results.findings, ...recoveryFindings(retrier.recoveries, check)] }
}
