/**
 * Tells whether a change reaches a cluster at all, by building only the layers that lead to other layers. Most changes
 * to a repository of many clusters touch few of them, and `render` need not build the rest.
 * If the repository holds a chart, any change may reach any cluster, since a release's chart can be anywhere.
 */
import { FLUX_GROUPS, type FluxObject, objectId, sourceIdOf } from '../../flux/objects.ts'
import { at } from '../../repo/values.ts'
import { pathInArtifact } from '../source/contents.ts'
import { pathsThatDiffer, readFile } from '../source/files.ts'
import { mayHaveChildren } from './builder.ts'
import { inputsOf } from './inputs.ts'
import { type LayerInputs, settleLayers } from './layers.ts'
import type { Recipe } from './recipe.ts'
import { hasStandIn } from './stand-ins.ts'

export interface Reach {
  mayBeTouched: boolean
  /** The ids of layers on other sources that would read a changed file, were their source this repository. */
  onOtherSources: string[]
}

const leadsToLayers = (recipe: Recipe): boolean =>
  mayHaveChildren(recipe) ||
  recipe.inputs.remoteBases.length > 0 ||
  [...recipe.inputs.files.values()].some((file) => readFile(file).includes(FLUX_GROUPS.ArtifactGenerator))

const hasUnknownPath = ({ spec }: FluxObject) => hasStandIn(JSON.stringify([spec?.path, at(spec, 'components')]))

export async function reachOf(inputs: LayerInputs): Promise<Reach> {
  const { base = new Map(), next } = inputs.revisions
  const changed = pathsThatDiffer(base, next)
  if (changed.length === 0) return { mayBeTouched: false, onOtherSources: [] }
  const { layers, artifacts, baseArtifacts } = await settleLayers({ ...inputs, only: leadsToLayers })

  function readsAChange(layer: FluxObject, source = sourceIdOf(layer) ?? ''): boolean {
    const [before, after] = [baseArtifacts, artifacts].map((all) => {
      const served = all.get(source)
      return served && inputsOf(layer, served.contents)
    })
    if (!after) return false
    // A path with an unknown variable could be any, and what a generator made of the base is not known yet.
    if (!before || hasUnknownPath(layer)) return true
    return before.exists !== after.exists || pathsThatDiffer(before.files, after.files).length > 0
  }
  // Any release may take a chart, or its values files, from anywhere in the repository.
  const hasCharts = [...base.keys(), ...next.keys()].some((path) => /(^|\/)Chart\.yaml$|\.tgz$/.test(path))
  const namesAChange = (layer: FluxObject) =>
    pathInArtifact(layer.spec?.path) !== '.' && !hasUnknownPath(layer) && readsAChange(layer, objectId(inputs.source))
  return {
    mayBeTouched: hasCharts || [...layers.values()].some((it) => readsAChange(it)),
    onOtherSources: [...layers]
      .filter(([, it]) => !artifacts.has(sourceIdOf(it) ?? '') && namesAChange(it))
      .map(([id]) => id),
  }
}
