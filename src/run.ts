import { runFileChecks } from './checks/files.ts'
import type { RunContext } from './context.ts'
import {
  BEFORE_MERGE_CHECKS,
  type CheckName,
  CLUSTER_CHECKS,
  FAILURE_CLASSES,
  FILE_CHECKS,
  type Finding,
  type Report,
  type Results,
  SEVERITIES,
} from './findings.ts'
import { withBriefEvidence } from './report/evidence.ts'
import { isSoftened, type WarnOnly } from './settings/warn-only.ts'
import { UsageError } from './usage-error.ts'

/** Runs the chosen checks side by side. Never rejects. */
export async function run(input: Omit<RunContext, 'signal'>): Promise<Report> {
  const { checks, warnOnly, timeoutMs } = input.settings
  const started = performance.now()
  const { interrupt } = input
  const stop = new AbortController()
  const timer = setTimeout(() => stop.abort('timeout'), timeoutMs)
  interrupt.addEventListener('abort', () => stop.abort(interrupt.reason))
  const context = { ...input, signal: stop.signal }
  const chose = (group: readonly CheckName[]) => group.some((check) => checks.includes(check))
  const groups: Promise<Results>[] = []
  if (chose(BEFORE_MERGE_CHECKS)) groups.push(import('./checks/before-merge.ts').then((it) => it.runRehearsal(context)))
  else if (chose(CLUSTER_CHECKS)) groups.push(import('./checks/cluster.ts').then((it) => it.runClusterChecks(context)))
  if (chose(FILE_CHECKS)) groups.push(runFileChecks(context))

  const results = await Promise.all(
    groups.map((group) => group.catch((error): Results => ({ findings: findingsOfFailedGroup(error, stop.signal) }))),
  )
  clearTimeout(timer)
  const findings = results.flatMap((result) => result.findings).map((finding) => soften(finding, warnOnly))
  if (interrupt.aborted) findings.push(interrupted(String(interrupt.reason)))
  return reportOf(Object.assign({}, ...results, { findings }), checks, performance.now() - started)
}

export function reportOfError(error: unknown): Report {
  return reportOf({ findings: [findingOfError(error)] }, [], 0)
}

function reportOf(results: Results, checks: CheckName[], durationMs: number): Report {
  const rank = (finding: Finding) =>
    finding.severity === 'error'
      ? FAILURE_CLASSES.indexOf(finding.class)
      : FAILURE_CLASSES.length + SEVERITIES.indexOf(finding.severity)
  const findings = results.findings.map(withBriefEvidence).toSorted((a, b) => rank(a) - rank(b))
  const failureClass = findings[0]?.severity === 'error' ? findings[0].class : 'none'
  const { deploy } = results
  return {
    schemaVersion: 1,
    verdict: failureClass === 'none' ? 'pass' : 'fail',
    failureClass,
    revision: deploy?.revision ?? '',
    revisionReady: deploy?.ready ?? false,
    retries: deploy?.retries ?? 0,
    gateActive: results.gateActive ?? false,
    checks,
    durationMs: Math.round(durationMs),
    findings,
    gates: results.gates ?? [],
    layers: deploy?.layers ?? [],
    source: deploy?.source,
    supersedes: deploy?.supersedes,
    files: results.files,
    changes: results.changes,
    changesIncomplete: results.changesIncomplete,
    imagesNotChecked: results.imagesNotChecked,
    clusters: results.clusters,
  }
}

function soften(finding: Finding, warnOnly: WarnOnly): Finding {
  if (finding.severity !== 'error' || !isSoftened(finding, warnOnly)) return finding
  const { class: _class, ...text } = finding
  return { ...text, severity: 'warning' }
}

function findingsOfFailedGroup(error: unknown, stop: AbortSignal): Finding[] {
  if (!stop.aborted || error instanceof UsageError) return [findingOfError(error)]
  if (stop.reason !== 'timeout') return []
  const title = 'The run timed out before its checks had finished'
  const advice = 'Raise `timeout`, or narrow `path`.'
  return [{ check: 'run', code: 'timeout', severity: 'error', class: 'timeout', title, message: `${title}.`, advice }]
}

function findingOfError(error: unknown): Finding {
  if (error instanceof UsageError) return error.finding
  return {
    check: 'run',
    code: 'internal-error',
    severity: 'error',
    class: 'infrastructure',
    title: 'The gate itself failed',
    message: `The gate itself failed, so it has no verdict: ${error instanceof Error ? error.message : error}`,
    advice: 'Run the job again. If this comes back, report it as a bug in flux-deploy-gate.',
  }
}

function interrupted(signal: string): Finding {
  return {
    check: 'run',
    code: 'interrupted',
    severity: 'error',
    class: 'timeout',
    title: `The run was stopped by ${signal}`,
    message: `The run was stopped by ${signal} before it had a verdict. The rest of this report is what it knew by then.`,
    advice: 'Run the job again. If a time limit of the job or the queue stopped it, set `timeout` below that limit.',
  }
}
