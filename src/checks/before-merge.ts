/** Runs the rehearsal, and `retired` if it is chosen too, over one connection. */
import type { RunContext } from '../context.ts'
import type { Results } from '../findings.ts'
import { connect } from '../kube/connect.ts'
import { requireFlux } from '../rehearsal/build/flux.ts'
import { rehearse } from '../rehearsal/index.ts'
import { clusterFailure } from './cluster-failure.ts'
import { troubleFindings } from './rehearse/findings.ts'
import { remarksOf } from './rehearse/remarks.ts'
import { readRetiredList } from './retired/list.ts'
import { checkRetiredBeforeMerge } from './retired/rehearsed.ts'

export async function runRehearsal(context: RunContext): Promise<Results> {
  const { settings, signal, progress } = context
  requireFlux()
  const checksRetired = settings.checks.includes('retired')
  const list = await readRetiredList(context)
  const findings = list.findings.map((finding) => ({
    ...finding,
    check: checksRetired ? finding.check : ('rehearse' as const),
  }))
  const connecting = connect({ ...settings, signal, note: progress.note })
  try {
    const rehearsal = await rehearse(
      context,
      connecting,
      list.entries.map(({ object }) => object),
    )
    findings.push(...troubleFindings(rehearsal), ...remarksOf(rehearsal))
    if (checksRetired)
      findings.push(...(await checkRetiredBeforeMerge(context, await connecting, list.entries, rehearsal)))
    const { source, retries, changes, gaps } = rehearsal
    const deploy = { source, revision: '', ready: false, retries, layers: [] }
    return { findings, deploy, changes, changesIncomplete: gaps.length > 0 ? gaps : undefined }
  } catch (error) {
    const failure = clusterFailure(error, 'rehearse')
    if (!failure) throw error
    return { findings: [...findings, failure] }
  } finally {
    connecting.then(
      (cluster) => cluster.close(),
      () => {},
    )
  }
}
