/** What the rehearsal could not see. */
import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, refOfId, sourceIdOf } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at, textOf } from '../../repo/values.ts'
import { someOf } from '../../words.ts'
import { isBuilt } from '../build/builder.ts'
import { BUILD_FIELDS } from '../build/recipe.ts'
import { couldBe, withVariables } from '../build/unknown.ts'
import { isFlux, type Live, READS_AT_ONCE } from '../live.ts'
import type { LayerPlan } from '../plan.ts'
import type { Planned } from '../planner.ts'
import type { Revisions } from '../source/base.ts'
import { readFile } from '../source/files.ts'
import type { Edit } from './edits.ts'

const alters = ({ live, object }: Edit, fields: string[]): boolean =>
  fields.some((field) => !isDeepStrictEqual(at(live, 'spec', field), at(object, 'spec', field)))

/** The layers of other sources that the change creates, or has build something else. */
function foreignLayers({ layers, artifacts }: Planned, edits: Edit[]): string[] {
  return edits
    .filter(
      (edit) =>
        isFlux(edit.ref, 'Kustomization') && (!edit.live || alters(edit, ['path', 'sourceRef', ...BUILD_FIELDS])),
    )
    .map(({ ref }) => idOf(ref))
    .filter((id) => {
      const layer = layers.get(id)
      return !layer || !artifacts.has(sourceIdOf(layer) ?? '')
    })
}

/** Something whose objects we can't list, and that may create some that the cluster lacks. */
export interface Supplier {
  id: string
  mayCreate(ref: ObjectRef): boolean
}

export async function suppliersOf(planned: Planned, edits: Edit[], live: Live): Promise<Supplier[]> {
  const { future, layers } = planned
  const layerSupplier = (id: string, mayHave: (ref: ObjectRef) => boolean): Supplier => {
    const namespace = textOf(at(layers.get(id)?.spec, 'targetNamespace'))
    return { id, mayCreate: (ref) => (!namespace || couldBe(namespace, ref.namespace ?? '')) && mayHave(ref) }
  }
  const unbuilt = [...future.plans.values()]
    .filter(({ next, recipe, baseRecipe }) => !isBuilt(next) && recipe.key !== baseRecipe?.key)
    .filter(({ layer }) => !layer.spec?.kubeConfig)
    .map(({ id, next, recipe, layer, live }) => {
      const hasUnreadFiles = 'skipped' in next && layer.spec?.path !== live?.spec?.path
      const texts = [...recipe.inputs.files.values()].map(readFile)
      // A child layer may create anything.
      const mentions = ({ name }: ObjectRef) =>
        texts.some((text) => text.includes(name) || text.includes(`${FLUX_GROUPS.Kustomization}/v`))
      return layerSupplier(id, (ref) => hasUnreadFiles || mentions(ref))
    })
  // A layer whose source won't exist creates nothing.
  const foreign = await mapAtMost(READS_AT_ONCE, foreignLayers(planned, edits), async (id) => {
    const layer = layers.get(id)
    const source = refOfId((layer && sourceIdOf(layer)) ?? '')
    const hasSource = source.group && (future.declared.has(inventoryId(source)) || (await live.get(source)))
    return hasSource && !layer?.spec?.kubeConfig ? [layerSupplier(id, () => true)] : []
  })
  const sets = edits.filter(({ ref }) => isFlux(ref, 'ResourceSet'))
  return [...unbuilt, ...foreign.flat(), ...sets.map(({ ref }) => ({ id: idOf(ref), mayCreate: () => true }))]
}

export function gapsOf(planned: Planned, plans: LayerPlan[], edits: Edit[], { base, next }: Revisions): string[] {
  const gaps = plans.flatMap(({ id, next }) =>
    isBuilt(next) ? [] : `${id} was not built: ${'skipped' in next ? next.skipped : 'its build failed'}.`,
  )
  const foreign = foreignLayers(planned, edits)
  if (foreign.length > 0)
    gaps.push(`What ${someOf(foreign, 5)} would apply is unknown: it comes from another source or cluster.`)
  const [source] = planned.artifacts.keys()

  if (edits.some((edit) => idOf(edit.ref) === source && alters(edit, ['url', 'ref'])))
    gaps.push(`${source} would follow another URL or ref, whose files were not read.`)
  if (!planned.converged) gaps.push('The layers kept making further layers, so the deepest were not built.')
  const named = (evidence: Edit['evidence']) =>
    edits.filter((it) => it.evidence === evidence && plans.includes(it.plan)).map(({ ref }) => withVariables(idOf(ref)))
  const pending = named('pending')
  if (pending.length > 0)
    gaps.push(`Flux has yet to apply these from earlier commits, and they were not tried: ${someOf(pending, 5)}.`)
  if (base) return gaps

  const hasCharts = [...next.keys()].some((path) => path.endsWith('Chart.yaml'))
  const unseen = [...named('none'), ...(hasCharts ? ['the charts in the checkout'] : [])]
  if (unseen.length > 0)
    gaps.push(
      `The commit that Flux has applied could not be read, so it is unknown whether these change: ${someOf(unseen, 5)}.`,
    )
  return gaps
}
