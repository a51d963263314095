/** What the rehearsal could not see. Each gap is a sentence for the report. */
import { idOf } from '../../findings.ts'
import { isKind } from '../../flux/objects.ts'
import type { Selector } from '../../settings/selection.ts'
import { someOf } from '../../words.ts'
import { isBuilt } from '../build/builder.ts'
import { isRendered } from '../build/helm/result.ts'
import type { Builds } from '../build/index.ts'
import { withVariables } from '../build/stand-ins.ts'
import { isApplier } from '../kinds.ts'
import type { PlannedDeletion } from './deletions.ts'
import type { Edit } from './edits.ts'
import { altersSpec, foreignLayers } from './suppliers.ts'

/** Why the list of changes may lack something. */
export function gapsOf(
  builds: Builds,
  edits: Edit[],
  deletions: PlannedDeletion[],
  isSelected: (id: string) => boolean,
): string[] {
  const { after, artifacts, converged, hasBase } = builds
  const gaps = [...after.affected.values()]
    .filter(({ id }) => isSelected(id))
    .flatMap(({ id, next }) =>
      isBuilt(next) ? [] : `${id} was not built: ${'skipped' in next ? next.skipped : 'its build failed'}.`,
    )
  const add = (ids: string[], sentence: (named: string) => string) => {
    if (ids.length > 0) gaps.push(sentence(someOf(ids.map(withVariables), 5)))
  }
  const withEvidence = (evidence: Edit['evidence']) =>
    edits.filter((it) => it.evidence === evidence && isSelected(it.layer)).map(({ ref }) => idOf(ref))
  // The first artifact is the checkout's own.
  const [source, served] = [...artifacts][0] ?? []

  add(
    foreignLayers(builds, edits),
    (named) => `What ${named} would apply is unknown: it comes from another source or cluster.`,
  )
  if (edits.some((edit) => idOf(edit.ref) === source && altersSpec(edit, ['url', 'ref'])))
    gaps.push(`${source} would follow another URL or ref, whose files were not read.`)
  for (const { id, next } of builds.releases.affected.values())
    if (isRendered(next) && next.unchecked) gaps.push(`The values of ${id} were not checked: ${next.unchecked}.`)
  if (!converged) gaps.push('The layers kept making further layers, so the deepest were not built.')
  add(
    withEvidence('pending'),
    (named) => `Flux has yet to apply these from earlier commits, and they were not tried: ${named}.`,
  )
  add(
    deletions.filter(({ reason }) => reason.how === 'unreadable-name').map(({ ref }) => idOf(ref)),
    (named) => `Names have variables that can't be read, so it is unknown which of these are deleted: ${named}.`,
  )
  if (!hasBase) {
    const hasCharts = [...(served?.contents.files.keys() ?? [])].some((path) => path.endsWith('Chart.yaml'))
    add(
      [...withEvidence('none'), ...(hasCharts ? ['the charts in the checkout'] : [])],
      (named) => `The commit that Flux has applied could not be read, so it is unknown whether these change: ${named}.`,
    )
  }
  return gaps
}

/** With no cluster, only a build of the base can tell what goes when a layer or release is removed or upgraded. */
export async function deletionGaps(deletions: PlannedDeletion[], builds: Builds): Promise<string[]> {
  const { current, liveAppliers, releases } = builds
  if (current.cluster) return []
  const removed = deletions
    .filter(({ ref, action }) => isApplier(ref) && action !== 'left-running')
    .map(({ ref }) => idOf(ref))
  const upgraded = [...releases.affected.values()]
    .filter(({ live, next }) => live && isRendered(next))
    .map(({ id }) => id)
  const unseen: string[] = []
  for (const id of new Set([...removed, ...upgraded])) {
    const live = liveAppliers.get(id)
    const isKnown = live?.kind === 'HelmRelease' ? isRendered(await releases.onBase(live)) : live?.status?.inventory
    if (!isKnown) unseen.push(withVariables(id))
  }
  return unseen.length > 0
    ? [`What is deleted with ${someOf(unseen, 5)} is unknown, as its base could not be built here.`]
    : []
}

/** A mistyped pattern leaves charts unrendered. It is no error, since a layer that was not built may hold the release. */
export function selectionGaps({ appliers, liveAppliers }: Builds, releases: Selector): string[] {
  const unmatched = releases.unmatched(
    [...appliers.keys(), ...liveAppliers.keys()].filter((id) => isKind(id, 'HelmRelease')),
  )
  return unmatched.length > 0 ? [`No HelmRelease matches ${someOf(unmatched, 5)}, of \`helm-releases\`.`] : []
}
