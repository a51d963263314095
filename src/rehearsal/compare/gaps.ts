/** What the rehearsal could not see. */
import { isDeepStrictEqual } from 'node:util'
import { idOf } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { refOfId, sourceIdOf } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { someOf } from '../../words.ts'
import { isBuilt } from '../build/builder.ts'
import { BUILD_FIELDS } from '../build/recipe.ts'
import { withVariables } from '../build/unknown.ts'
import { isFlux, type Live, READS_AT_ONCE } from '../live.ts'
import type { LayerPlan } from '../plan.ts'
import type { Planned } from '../planner.ts'
import type { Revisions } from '../source/base.ts'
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

/** The layers that may create objects unknown to us. One whose source won't exist creates nothing. */
export async function unbuiltLayers(planned: Planned, edits: Edit[], live: Live): Promise<string[]> {
  const { future, layers } = planned
  const unbuilt = [...future.plans.values()].filter(
    ({ next, recipe, baseRecipe }) => !isBuilt(next) && recipe.key !== baseRecipe?.key,
  )
  const foreign = await mapAtMost(READS_AT_ONCE, foreignLayers(planned, edits), async (id) => {
    const layer = layers.get(id)
    const source = refOfId((layer && sourceIdOf(layer)) ?? '')
    return source.group && (future.declared.has(inventoryId(source)) || (await live.get(source))) ? [id] : []
  })
  return [...unbuilt.map(({ id }) => id), ...foreign.flat()]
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
  if (base) return gaps

  const unsure = edits
    .filter(({ plan, evidence }) => evidence === 'none' && plans.includes(plan))
    .map(({ ref }) => withVariables(idOf(ref)))
  const hasCharts = [...next.keys()].some((path) => path.endsWith('Chart.yaml'))
  const unseen = [...unsure, ...(hasCharts ? ['the charts in the checkout'] : [])]
  if (unseen.length > 0)
    gaps.push(
      `The commit that Flux has applied could not be read, so it is unknown whether these change: ${someOf(unseen, 5)}.`,
    )
  return gaps
}
