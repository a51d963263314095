/** What is known of a layer that the change may affect. */
import type { ObjectRef } from '../findings.ts'
import { currentCondition, isReady } from '../flux/conditions.ts'
import { inventoryId, inventoryOf } from '../flux/inventory.ts'
import type { FluxObject } from '../flux/objects.ts'
import type { Metadata } from '../kube/cluster.ts'
import { at } from '../repo/values.ts'
import { type BuildResult, type Built, isBuilt } from './build/builder.ts'
import type { BuiltObject } from './build/output.ts'
import type { Recipe } from './build/recipe.ts'
import { couldBe } from './build/unknown.ts'

export interface LayerPlan {
  id: string
  /** As the change leaves it, and as the cluster has it. */
  layer: FluxObject
  live?: FluxObject
  /** Flux has applied what the base says. */
  applied: boolean
  /** Flux has tried to, and this is what stopped it. */
  refusal?: string
  recipe: Recipe
  next: BuildResult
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

/** An object as the base has it. */
export const onBaseOf = (plan: LayerPlan | undefined, ref: ObjectRef): BuiltObject | undefined =>
  isBuilt(plan?.base) ? plan.base.objects.get(inventoryId(ref)) : undefined

/** What the layer built when Flux last applied it, if that is known. With no base, its digest may tell. */
export function appliedBuild({ applied, base, next, live, layer }: LayerPlan): Built | undefined {
  if (!applied) return undefined
  if (isBuilt(base)) return base
  const common = ({ spec }: FluxObject) =>
    JSON.stringify([at(spec, 'commonMetadata', 'labels'), at(spec, 'commonMetadata', 'annotations')])
  const isSame = isBuilt(next) && live && at(live.status?.history?.[0], 'digest') === next.digest
  return isSame && common(live) === common(layer) ? next : undefined
}

/** Flux's annotations work as labels too, in any case. */
export const isMarked = ({ labels, annotations }: Metadata, key: string, value: string): boolean =>
  [labels, annotations].some((marks) => String(marks?.[`kustomize.toolkit.fluxcd.io/${key}`]).toLowerCase() === value)

const isIgnored = (metadata: Metadata) =>
  isMarked(metadata, 'reconcile', 'disabled') || isMarked(metadata, 'ssa', 'ignore')

/** Flux would leave the live object as it is. */
export const isSkipped = (wanted: Metadata, live?: Metadata): boolean =>
  isIgnored(wanted) || (live !== undefined && (isIgnored(live) || isMarked(wanted, 'ssa', 'ifnotpresent')))

/** Ids are those of an inventory, which says nothing of the cluster that a layer applies to. */
export const keyIn = ({ spec, metadata }: FluxObject, id: string): string =>
  spec?.kubeConfig ? `${id} ${metadata.namespace} ${JSON.stringify(spec.kubeConfig)}` : id

/** Finds the objects of a build by the ids that they have in the cluster, whatever we could not read of their names. */
export function finder({ objects }: Built, { spec }: FluxObject): (id: string) => BuiltObject | undefined {
  const unhashed = (id: string) => id.replace(/-[a-z\d]{10}(?=__(?:Secret|ConfigMap)$)/, '')
  // A generated name has a hash of the content, which Flux decrypts first.
  const mayDiffer = (object: BuiltObject) =>
    at(spec, 'decryption') && /ENC\[|\*\*SOPS|KipTT1BT/.test(JSON.stringify(object))
  return (id) =>
    objects.get(id) ??
    [...objects].find(([own, object]) => couldBe(own, id) || (unhashed(own) === unhashed(id) && mayDiffer(object)))?.[1]
}

/** The entries of its inventory that the layer would no longer apply. */
export function staleIn(plan: LayerPlan): string[] {
  const { live, layer, next } = plan
  if (!live || !isBuilt(next)) return []
  const inNext = finder(next, layer)
  const stale = inventoryOf(live).filter((id) => !inNext(id))
  const applied = appliedBuild(plan)
  // What our build of the base lacks too, though Flux's had it, is no doing of the change.
  return applied ? stale.filter(finder(applied, live)) : stale
}
