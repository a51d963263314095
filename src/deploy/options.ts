/** Turns the inputs into the options of the engine, before it starts. */
import type { RunContext } from '../context.ts'
import { type ExpectedRevision, formatRevision, parseExpectedRevision } from '../flux/revision.ts'
import type { Cluster } from '../kube/cluster.ts'
import { headCommit } from '../repo/git.ts'
import { namespacesOf, type Selector, selector } from '../settings/selection.ts'
import type { Settings, Workflow } from '../settings/settings.ts'
import { resolveSource } from '../settings/source.ts'
import { UsageError } from '../usage-error.ts'

/** Which deploy is followed, and how patiently. */
export interface DeployOptions
  extends Omit<Settings, 'source' | 'kustomizations' | 'helmReleases'>,
    Pick<Workflow, 'mergeGroup'> {
  source: string
  expected: ExpectedRevision
  kustomizations: Selector
  helmReleases: Selector
  /** The namespaces that `kustomizations` is confined to, if it spells them all out. */
  namespaces?: string[]
  /** The check under which Flux's errors are reported. */
  fluxCheck: 'reconcile' | 'rollout'
  checksRollouts: boolean
  watchesReleases: boolean
  /** For `prune` alone the gate neither waits nor asks for passes: it judges what has happened so far. */
  isSnapshot: boolean
  /** When the run began, by the cluster's clock. */
  clusterStart: number
}

export async function resolveOptions(context: RunContext, cluster: Cluster): Promise<DeployOptions> {
  const { settings, workflow } = context
  const startedAt = performance.now()
  const [expected, source] = await Promise.all([expectedRevision(context), resolveSource(context, cluster)])
  const { checks } = settings
  const isSnapshot = !checks.includes('reconcile') && !checks.includes('rollout')
  const helmReleases = isSnapshot ? 'none' : settings.helmReleases
  return {
    ...settings,
    source,
    expected,
    kustomizations: selector(settings.kustomizations),
    namespaces: namespacesOf(settings.kustomizations),
    helmReleases: selector(helmReleases),
    watchesReleases: helmReleases !== 'none',
    fluxCheck: checks.includes('reconcile') ? 'reconcile' : 'rollout',
    checksRollouts: checks.includes('rollout'),
    isSnapshot,
    requestReconcile: settings.requestReconcile && !isSnapshot,
    retryWindowMs: isSnapshot ? 0 : settings.retryWindowMs,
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

export const expectedText = ({ expected }: DeployOptions): string =>
  expected.kind === 'source' ? 'the latest revision' : formatRevision(expected)
