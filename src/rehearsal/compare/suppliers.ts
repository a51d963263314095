/** Finds what may create objects that we can't list. The checks of references then warn where they would be red. */

import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxObject, refOfId, sourceIdOf } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at, textOf } from '../../repo/values.ts'
import { GATEWAY_API } from '../../workloads/references.ts'
import { isBuilt } from '../build/builder.ts'
import { isRendered } from '../build/helm/result.ts'
import type { Builds } from '../build/index.ts'
import { BUILD_FIELDS } from '../build/recipe.ts'
import { couldBe } from '../build/stand-ins.ts'
import { isBuiltIn, isDefinition, isFlux, isOfFlux } from '../kinds.ts'
import { readFile } from '../source/files.ts'
import { READS_AT_ONCE } from '../view.ts'
import type { Edit } from './edits.ts'

/** Something in the change whose objects we can't list, and that may create some that the cluster lacks. */
export interface Supplier {
  id: string
  mayCreate(ref: ObjectRef): boolean
}

export const altersSpec = ({ before, live, object }: Edit, fields: string[]): boolean =>
  fields.some((field) => !isDeepStrictEqual(at(before ?? live, 'spec', field), at(object, 'spec', field)))

/** New layers, and those whose build settings change, that can't be built here because their files are elsewhere. */
export function foreignLayers({ layers, artifacts }: Builds, edits: Edit[]): string[] {
  return edits
    .filter((edit) => isFlux(edit.ref, 'Kustomization') && altersSpec(edit, ['path', 'sourceRef', ...BUILD_FIELDS]))
    .filter(({ ref, applier }) => {
      const layer = layers.get(idOf(ref))
      return !layer || applier.kind === 'HelmRelease' || !artifacts.has(sourceIdOf(layer) ?? '')
    })
    .map(({ ref }) => idOf(ref))
}

export async function suppliersOf(builds: Builds, edits: Edit[]): Promise<Supplier[]> {
  return [
    ...unbuiltLayerSuppliers(builds),
    ...(await foreignLayerSuppliers(builds, edits)),
    ...releaseSuppliers(builds),
    ...operatorSuppliers(edits),
  ]
}

/** A supplier with a `namespace` creates nothing in any other. */
const supplier = (id: string, namespace?: string, mayHave = (_ref: ObjectRef) => true): Supplier => ({
  id,
  mayCreate: (ref) => (!namespace || !ref.namespace || couldBe(namespace, ref.namespace)) && mayHave(ref),
})

const targetNamespaceOf = (layer?: FluxObject) => textOf(at(layer?.spec, 'targetNamespace'))

/** Charts and operators are not taken to make Flux's own objects, or every mistyped source would be excused. */
const isNotOfFlux = (ref: ObjectRef) => !isOfFlux(ref)

/** A changed layer that we could not build may create whatever its files mention. */
function unbuiltLayerSuppliers({ after, layers }: Builds): Supplier[] {
  return [...after.affected.values()]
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
      return supplier(id, targetNamespaceOf(layers.get(id)), (ref) => hasUnreadFiles || mentions(ref))
    })
}

/** A layer of another source may create anything, unless that source won't exist. */
async function foreignLayerSuppliers(builds: Builds, edits: Edit[]): Promise<Supplier[]> {
  const { after, layers, current } = builds
  const suppliers = await mapAtMost(READS_AT_ONCE, foreignLayers(builds, edits), async (id) => {
    const layer = layers.get(id)
    const source = refOfId((layer && sourceIdOf(layer)) ?? '')
    const hasSource = source.group && (after.declared.has(inventoryId(source)) || (await current.get(source)))
    return hasSource && !layer?.spec?.kubeConfig ? [supplier(id, targetNamespaceOf(layer))] : []
  })
  return suppliers.flat()
}

/** A release that was not rendered, or not for certain, may create objects in its namespace. */
const releaseSuppliers = ({ releases }: Builds): Supplier[] =>
  [...releases.affected.values()]
    .filter(({ next, release }) => (!isRendered(next) || next.allDependOnUnknown) && !release.spec?.kubeConfig)
    .map(({ id, recipe }) => supplier(id, recipe.namespace, isNotOfFlux))

/** An operator may create objects in its custom resource's namespace, and a ResourceSet anywhere. */
const operatorSuppliers = (edits: Edit[]): Supplier[] =>
  edits
    .map(({ ref }) => ref)
    .filter((ref) => !isBuiltIn(ref) && !isOfFlux(ref) && !isDefinition(ref) && ref.group !== GATEWAY_API)
    .map((ref) => (isFlux(ref, 'ResourceSet') ? supplier(idOf(ref)) : supplier(idOf(ref), ref.namespace, isNotOfFlux)))
