import type { RunContext } from '../context.ts'
import { type ExpectedRevision, parseExpectedRevision } from '../flux/revision.ts'
import type { Cluster } from '../kube/cluster.ts'
import { headCommit } from '../repo/git.ts'
import { type Selector, selector } from '../settings/selection.ts'
import type { Settings, Workflow } from '../settings/settings.ts'
import { resolveSource } from '../settings/source.ts'
import { UsageError } from '../usage-error.ts'

/** Which deploy is followed, and how patiently. */
export interface DeployOptions
  extends Pick<Settings, 'retryWindowMs' | 'retryIntervalMs' | 'retryAlso' | 'requestReconcile' | 'context'>,
    Pick<Workflow, 'mergeGroup'> {
  source: string
  expected: ExpectedRevision
  kustomizations: Selector
  helmReleases: Selector
  /** When the run began, by the cluster's clock. */
  clusterStart: number
}

export async function resolveOptions(context: RunContext, cluster: Cluster): Promise<DeployOptions> {
  const { settings, workflow } = context
  const startedAt = performance.now()
  const [expected, source] = await Promise.all([expectedRevision(context), resolveSource(context, cluster)])
  return {
    source,
    expected,
    kustomizations: selector(settings.kustomizations),
    helmReleases: selector(settings.helmReleases),
    retryWindowMs: settings.retryWindowMs,
    retryIntervalMs: settings.retryIntervalMs,
    retryAlso: settings.retryAlso,
    requestReconcile: settings.requestReconcile,
    context: settings.context,
    mergeGroup: workflow.mergeGroup,
    clusterStart: cluster.now() - (performance.now() - startedAt),
  }
}

async function expectedRevision({ settings, workflow, signal }: RunContext): Promise<ExpectedRevision> {
  const expected = parseExpectedRevision(settings.revision ?? (await headCommit(workflow.workspace, signal)) ?? '')
  signal.throwIfAborted()
  if (expected) return expected
  throw new UsageError(
    'revision-unknown',
    'There is no Git checkout to take the revision from.',
    'Check the repository out before this step, or set `revision` to a Git SHA, an OCI digest or `source`.',
  )
}
