/** What the build stage knows of a layer that the change may affect. */
import type { ObjectRef } from '../../findings.ts'
import { currentCondition, isReady } from '../../flux/conditions.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { type FluxObject, sourceIdOf } from '../../flux/objects.ts'
import { at } from '../../repo/values.ts'
import type { Artifacts } from '../source/artifacts.ts'
import type { Files } from '../source/files.ts'
import { type BuildResult, type Built, isBuilt } from './builder.ts'
import { inputsOf } from './inputs.ts'
import type { BuiltObject } from './output.ts'
import type { Recipe } from './recipe.ts'

export interface AffectedLayer {
  id: string
  /** The Kustomization as the change leaves it. */
  layer: FluxObject
  /** The Kustomization as it is now, unless it is new. */
  live?: FluxObject
  /** Flux has applied what the base says. */
  applied: boolean
  /** The error that stopped Flux from applying the base, if it has tried. */
  refusal?: string
  /** What the change is built from, and the result. */
  recipe: Recipe
  next: BuildResult
  /** The same for the base, if it can be read and has the layer. */
  baseRecipe?: Recipe
  base?: BuildResult
}

/** `revision` is that of the layer's artifact, if known. A failed health check comes after the apply and the prune. */
export function hasApplied(live: FluxObject, revision?: string): boolean {
  const done = isReady(live) || currentCondition(live, 'Ready')?.reason === 'HealthCheckFailed'
  return done && (revision === undefined || live.status?.lastAttemptedRevision === revision)
}

export function lastRefusalOf(live: FluxObject, revision?: string): string | undefined {
  const ready = currentCondition(live, 'Ready')
  const isRefused = ready?.reason === 'ReconciliationFailed' && live.status?.lastAttemptedRevision === revision
  return isRefused ? ready.message : undefined
}

/** An object as the layer's build of the base has it. */
export const onBaseOf = (affected: AffectedLayer | undefined, ref: ObjectRef): BuiltObject | undefined =>
  isBuilt(affected?.base) ? affected.base.objects.get(inventoryId(ref)) : undefined

/**
 * The build that Flux has applied, if we have it. Without a base, the build of the change is that build when its digest
 * is the one in the layer's history.
 */
export function appliedBuild({ applied, base, next, live, layer }: AffectedLayer): Built | undefined {
  if (!applied) return undefined
  if (isBuilt(base)) return base
  const common = ({ spec }: FluxObject) =>
    JSON.stringify([at(spec, 'commonMetadata', 'labels'), at(spec, 'commonMetadata', 'annotations')])
  const isSame = isBuilt(next) && live && at(live.status?.history?.[0], 'digest') === next.digest
  return isSame && common(live) === common(layer) ? next : undefined
}

/** An inventory id, made unique across clusters: the objects of a layer with a `kubeConfig` live elsewhere. */
export const keyIn = ({ spec, metadata }: FluxObject, id: string): string =>
  spec?.kubeConfig ? `${id} ${metadata.namespace} ${JSON.stringify(spec.kubeConfig)}` : id

/** The files that a layer is built from. It is undefined for a layer on another source. */
export function filesOf(layer: FluxObject | undefined, artifacts: Artifacts): Files | undefined {
  const served = layer && artifacts.get(sourceIdOf(layer) ?? '')
  return served && inputsOf(layer, served.contents).files
}
