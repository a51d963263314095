/** The fourth stage. It sends dry runs of what the comparison found, and asks registries about the new images. */
import type { RunContext } from '../../context.ts'
import { inventoryId } from '../../flux/inventory.ts'
import type { ApiError } from '../../kube/cluster.ts'
import { mapAtMost } from '../../lists.ts'
import type { Builds } from '../build/index.ts'
import type { PlannedDeletion } from '../compare/deletions.ts'
import type { Edit } from '../compare/edits.ts'
import { type Comparison, isEditSelected } from '../compare/index.ts'
import { listAll } from '../compare/workload-changes.ts'
import { DEFINITION } from '../kinds.ts'
import type { Retrier } from '../retrier.ts'
import { DryRuns } from './dry-runs.ts'
import { Excuses } from './excuses.ts'
import { checkImages } from './images.ts'
import { type Tried, tryDeletion, tryEdit } from './objects.ts'
import { checkPodAdmission } from './pod-security.ts'
import { holdUps, touchedBy } from './touched.ts'

/** This is as many as kustomize-controller sends for one layer. */
const DRY_RUNS_AT_ONCE = 4

export interface Trials {
  /** What came of each edit and deletion of the selected layers. */
  edits: Map<Edit, Tried>
  deletions: Map<PlannedDeletion, Tried>
  images: Awaited<ReturnType<typeof checkImages>>
  pods: Awaited<ReturnType<typeof checkPodAdmission>>
  /** The dry runs that RBAC refused, and whether it would refuse any other too. */
  forbidden: ApiError['request'][]
  mayTryNothing: boolean
}

interface TryInputs {
  context: RunContext
  retrier: Retrier
  isSelected(id: string): boolean
}

export async function tryChange(comparison: Comparison, builds: Builds, inputs: TryInputs): Promise<Trials> {
  const { context, retrier, isSelected } = inputs
  const { changeSet } = comparison
  const { cluster } = builds.current
  const dryRuns =
    cluster &&
    new DryRuns(cluster, retrier, new Excuses(await touchedBy(comparison, builds), holdUps(comparison, builds)))
  const deletions = comparison.deletions.all.filter(({ concerns }) => concerns.some(isSelected))
  const edits = comparison.edits.filter((edit) => isEditSelected(edit, isSelected) && edit.evidence !== 'none')
  const reinstalls = deletions.filter(({ reason, action }) => reason.how === 'reinstalled' && action !== 'left-running')
  const crds = cluster ? [] : await listAll(changeSet.after, [DEFINITION])
  const tryContext = { builds, dryRuns, crds, uninstalled: new Set(reinstalls.map(({ ref }) => inventoryId(ref))) }

  async function tryEach<T>(items: T[], tryOne: (item: T, context: typeof tryContext) => Promise<Tried>) {
    return new Map(await mapAtMost(DRY_RUNS_AT_ONCE, items, async (it) => [it, await tryOne(it, tryContext)] as const))
  }
  const tryObjects = async () => ({
    deletions: await tryEach(deletions, tryDeletion),
    edits: await tryEach(edits, tryEdit),
    pods: cluster ? await checkPodAdmission(changeSet, cluster) : { problems: [], unchecked: [] },
  })
  const [objects, images] = await Promise.all([tryObjects(), checkImages(changeSet, context)])
  return {
    ...objects,
    images,
    forbidden: dryRuns?.forbidden ?? [],
    mayTryNothing: (await dryRuns?.mayTryNothing()) ?? false,
  }
}
