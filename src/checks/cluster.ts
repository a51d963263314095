/** Runs the cluster checks over one connection: the deploy first, so that Flux has pruned before `retired` looks. */
import type { RunContext } from '../context.ts'
import { type CheckName, DEPLOY_CHECKS, type Finding, type Results } from '../findings.ts'
import type { Cluster } from '../kube/cluster.ts'
import { connect } from '../kube/connect.ts'
import { isSoftened, type WarnOnly } from '../settings/warn-only.ts'
import { clusterFailure } from './cluster-failure.ts'
import { checkDeploy, type GiveUp } from './deploy.ts'
import { timeoutFinding } from './reconcile/remarks.ts'
import { checkRetired } from './retired/index.ts'
import { readRetiredList } from './retired/list.ts'

/** After the timeout, the checks that follow the wait still get this long to report. */
const GRACE_MS = 3000

/** With these the whole cluster is out of reach, and the next check would only wait to say the same. */
const FATAL = ['cluster-unreachable', 'credentials-rejected']

export async function runClusterChecks(context: RunContext): Promise<Results> {
  const { settings, progress } = context
  const chose = (check: CheckName) => settings.checks.includes(check)
  const isDeployCheck = (check: CheckName) => DEPLOY_CHECKS.some((it) => it === check)
  // The list also tells the rollout check which losses of data are meant.
  const list = await readRetiredList(context)
  const retired = chose('retired') ? list : { entries: [], findings: [] }
  const due = settings.checks.filter((it) => isDeployCheck(it) || (it === 'retired' && retired.entries.length > 0))
  if (due.length === 0) return { findings: retired.findings }

  const findings: Finding[] = [...retired.findings]
  let cluster: Cluster | undefined
  let results: Partial<Results> = {}
  let outOfReach = false

  const giveUp: GiveUp = (stopped, error) => {
    if (context.interrupt.aborted) return
    const known = clusterFailure(error, 'reconcile')
    if (!known && !context.signal.aborted) throw error
    const failure = known ?? timeoutFinding(context, [], { outage: cluster?.outage() })
    outOfReach ||= FATAL.includes(failure.code)
    // One error serves all the checks that it stops, so it must be filed under one that `warn-only` doesn't soften.
    const checks = due.filter((check) => outOfReach || stopped.includes(check))
    const check = checks.find((it) => !isSoftened({ ...failure, check: it }, settings.warnOnly)) ?? checks[0] ?? 'run'
    findings.push(failure.check === 'run' ? failure : { ...failure, check })
  }

  try {
    const { kubeconfig, retryWindowMs, timeoutMs } = settings
    const signal = withGrace(context)
    cluster = await connect({
      kubeconfig,
      context: settings.context,
      retryWindowMs,
      timeoutMs,
      signal,
      note: progress.note,
    })
    if (due.some(isDeployCheck)) {
      const accepted = list.entries.map(({ object }) => object)
      const result = await checkDeploy(context, cluster, giveUp, accepted).catch((error) =>
        giveUp(DEPLOY_CHECKS, error),
      )
      findings.push(...(result?.findings ?? []))
      results = { ...result }
    }
    if (!outOfReach && !context.interrupt.aborted) {
      // What replaces a retired object may not be running if its rollout failed, either.
      const reconcileFailed =
        ((chose('reconcile') || chose('rollout')) && !results.deploy?.ready) ||
        findings.some(({ check, severity }) => check === 'rollout' && severity === 'error')
      const absent = checkRetired(context, cluster, retired.entries, { reconcileFailed })
      findings.push(...((await absent.catch((error) => giveUp(['retired'], error))) ?? []))
    }
  } catch (error) {
    giveUp(due, error)
  } finally {
    cluster?.close()
  }
  return { ...results, findings: withOneTimeout(findings, settings.warnOnly) }
}

function withGrace({ signal, interrupt }: RunContext): AbortSignal {
  const overtime = new AbortController()
  signal.addEventListener('abort', () => setTimeout(() => overtime.abort(signal.reason), GRACE_MS).unref())
  return AbortSignal.any([interrupt, overtime.signal])
}

/** Every check that the timeout cut short reports it. The reconcile's report names what was unfinished. */
function withOneTimeout(findings: Finding[], warnOnly: WarnOnly): Finding[] {
  const fullest = findings.find((it) => it.code === 'timeout' && it.check === 'reconcile' && !isSoftened(it, warnOnly))
  return fullest
    ? findings.filter((finding) => finding.code !== 'timeout' || finding === fullest || finding.object)
    : findings
}
