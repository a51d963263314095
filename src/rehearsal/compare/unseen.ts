/** What the builds could not show: who may create objects that we can't list, and why the list of changes may lack some. */
import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, refOfId, sourceIdOf } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at, textOf } from '../../repo/values.ts'
import { someOf } from '../../words.ts'
import { isBuilt } from '../build/builder.ts'
import { isRendered } from '../build/helm/result.ts'
import type { Builds } from '../build/index.ts'
import { BUILD_FIELDS } from '../build/recipe.ts'
import { couldBe, withVariables } from '../build/unknown.ts'
import { isApplier, isBuiltIn, isDefinition, isFlux, isOfFlux } from '../kinds.ts'
import { readFile } from '../source/files.ts'
import { READS_AT_ONCE } from '../view.ts'
import type { PlannedDeletion } from './deletions.ts'
import type { Edit } from './edits.ts'

/** Something in the change whose objects we can't list, and that may create some that the cluster lacks. */
export interface Supplier {
  id: string
  mayCreate(ref: ObjectRef): boolean
}

const alters = ({ before, live, object }: Edit, fields: string[]): boolean =>
  fields.some((field) => !isDeepStrictEqual(at(before ?? live, 'spec', field), at(object, 'spec', field)))

/** The layers that the change creates or has build something else, and that we can't build: their files are elsewhere. */
export function foreignLayers({ layers, artifacts }: Builds, edits: Edit[]): string[] {
  return edits
    .filter((edit) => isFlux(edit.ref, 'Kustomization') && alters(edit, ['path', 'sourceRef', ...BUILD_FIELDS]))
    .filter(({ ref, applier }) => {
      const layer = layers.get(idOf(ref))
      return !layer || applier.kind === 'HelmRelease' || !artifacts.has(sourceIdOf(layer) ?? '')
    })
    .map(({ ref }) => idOf(ref))
}

export async function suppliersOf(builds: Builds, edits: Edit[]): Promise<Supplier[]> {
  const { after, layers, releases, current } = builds
  const supplier = (id: string, namespace?: string, mayHave = (_ref: ObjectRef) => true): Supplier => ({
    id,
    mayCreate: (ref) => (!namespace || !ref.namespace || couldBe(namespace, ref.namespace)) && mayHave(ref),
  })
  const targetOf = (id: string) => textOf(at(layers.get(id)?.spec, 'targetNamespace'))

  const unbuilt = [...after.affected.values()]
    .filter(
      ({ next, recipe, baseRecipe, layer }) =>
        !isBuilt(next) && recipe.key !== baseRecipe?.key && !layer.spec?.kubeConfig,
    )
    .map(({ id, next, recipe, layer, live }) => {
      const hasUnreadFiles = 'skipped' in next && layer.spec?.path !== live?.spec?.path
      const texts = [...recipe.inputs.files.values()].map(readFile)
      // A child layer may create anything.
      const mentions = ({ name }: ObjectRef) =>
        texts.some((text) => text.includes(name) || text.includes(`${FLUX_GROUPS.Kustomization}/v`))
      return supplier(id, targetOf(id), (ref) => hasUnreadFiles || mentions(ref))
    })
  // A layer whose source won't exist creates nothing.
  const foreign = await mapAtMost(READS_AT_ONCE, foreignLayers(builds, edits), async (id) => {
    const layer = layers.get(id)
    const source = refOfId((layer && sourceIdOf(layer)) ?? '')
    const hasSource = source.group && (after.declared.has(inventoryId(source)) || (await current.get(source)))
    return hasSource && !layer?.spec?.kubeConfig ? [supplier(id, targetOf(id))] : []
  })
  // Charts and operators are not taken to make Flux's own objects, or every mistyped source would be excused.
  const isPlain = (ref: ObjectRef) => !isOfFlux(ref)
  const unrendered = [...releases.affected.values()]
    .filter(({ next, release }) => (!isRendered(next) || next.allDependOnUnknown) && !release.spec?.kubeConfig)
    .map(({ id, recipe }) => supplier(id, recipe.namespace, isPlain))
  const custom = edits
    .filter(
      ({ ref }) => !isBuiltIn(ref) && !isOfFlux(ref) && !isDefinition(ref) && ref.group !== 'gateway.networking.k8s.io',
    )
    .map(({ ref }) => (isFlux(ref, 'ResourceSet') ? supplier(idOf(ref)) : supplier(idOf(ref), ref.namespace, isPlain)))
  return [...unbuilt, ...foreign.flat(), ...unrendered, ...custom]
}

/** Why the list of changes may lack something, a sentence each. */
export function gapsOf(
  builds: Builds,
  edits: Edit[],
  deletions: PlannedDeletion[],
  isSelected: (id: string) => boolean,
) {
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
  const [source, served] = [...artifacts][0] ?? []

  add(
    foreignLayers(builds, edits),
    (named) => `What ${named} would apply is unknown: it comes from another source or cluster.`,
  )
  if (edits.some((edit) => idOf(edit.ref) === source && alters(edit, ['url', 'ref'])))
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
    (named) => `Names have variables from a Secret, so it is unknown which of these are deleted: ${named}.`,
  )
  const hasCharts = !hasBase && [...(served?.contents.files.keys() ?? [])].some((path) => path.endsWith('Chart.yaml'))
  add(
    hasBase ? [] : [...withEvidence('none'), ...(hasCharts ? ['the charts in the checkout'] : [])],
    (named) => `The commit that Flux has applied could not be read, so it is unknown whether these change: ${named}.`,
  )
  return gaps
}

/** With no cluster, only a build of the base can tell what goes when a layer or release is removed or upgraded. */
export async function unseenDeletions(deletions: PlannedDeletion[], builds: Builds): Promise<string[]> {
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
