/** The cluster as the change would leave it, as far as the layers built so far tell. */
import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../flux/inventory.ts'
import { type FluxKind, type FluxObject, objectId, ownerIdOf, refOf } from '../flux/objects.ts'
import { isExemptFromPrune } from '../flux/prune.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { append } from '../lists.ts'
import { at, listOf } from '../repo/values.ts'
import { isBuilt } from './build/builder.ts'
import { type BuiltObject, refOfBuilt } from './build/output.ts'
import { isFlux } from './live.ts'
import { appliedBuild, isSkipped, keyIn, type LayerPlan, onBaseOf, staleIn } from './plan.ts'

interface Declared {
  object: BuiltObject
  plan: LayerPlan
  /** It is the same as what Flux has applied. */
  unchanged: boolean
}

/** Whether deleting a Kustomization deletes what it applied. */
export function deletesOnRemoval({ spec }: FluxObject): boolean {
  const policy = spec?.deletionPolicy ?? 'MirrorPrune'
  return !spec?.suspend && (policy === 'MirrorPrune' ? at(spec, 'prune') === true : policy !== 'Orphan')
}

const LISTS = ['dependsOn', 'healthChecks', 'sources', 'artifacts']

/** No API server has validated a manifest yet. Its dry run reports what is left out here. */
function wellFormed(object: FluxObject): FluxObject {
  const lists = LISTS.map((field) => [
    field,
    listOf(at(object.spec, field)).filter((it) => typeof at(it, 'name') === 'string'),
  ])
  return { ...object, spec: { ...object.spec, ...Object.fromEntries(lists) } }
}

export class Future {
  readonly plans: Map<string, LayerPlan>
  /** The live Kustomizations, whatever their source. */
  readonly liveLayers: Map<string, FluxObject>
  /** By `keyIn`: what the layers that were built would apply. */
  readonly declared = new Map<string, Declared>()
  /** By `keyIn`: the live layers that have an object in their inventories. */
  readonly holders = new Map<string, FluxObject[]>()
  /** By the inventory id of what a prune takes away, the layer that deletes it. */
  readonly #pruned = new Map<string, string>()

  constructor(plans: Map<string, LayerPlan>, liveLayers: Map<string, FluxObject>) {
    this.plans = plans
    this.liveLayers = liveLayers
    for (const layer of liveLayers.values()) {
      for (const id of inventoryOf(layer)) append(this.holders, keyIn(layer, id), layer)
    }
    for (const plan of plans.values()) {
      const applied = appliedBuild(plan)?.objects
      for (const [id, object] of isBuilt(plan.next) ? plan.next.objects : []) {
        const declared = { object, plan, unchanged: isDeepStrictEqual(object, applied?.get(id)) }
        const key = keyIn(plan.layer, id)
        if (!declared.unchanged || !this.declared.has(key)) this.declared.set(key, declared)
      }
    }
    for (const plan of plans.values()) {
      if (at(plan.layer.spec, 'prune') && !plan.layer.spec?.suspend) this.#prune(plan.layer, staleIn(plan))
    }
  }

  /** `live` is the object that the cluster has now. */
  object<T extends KubeObject>(ref: ObjectRef, live: T | undefined): T | undefined {
    const id = inventoryId(ref)
    if (live && this.#deletes(id, live)) return undefined
    const declared = this.declared.get(id)
    if (!declared || isSkipped(declared.object.metadata, live?.metadata)) return live
    return declared.unchanged && live ? live : (declared.object as KubeObject as T)
  }

  /** Every object of a Flux kind, by id. */
  flux(kind: FluxKind, live: Map<string, FluxObject>): Map<string, FluxObject> {
    const declared = [...this.declared.values()].filter(
      ({ object }) => object.kind === kind && object.metadata.namespace,
    )
    const refs = [...[...live.values()].map(refOf), ...declared.map(({ object }) => refOfBuilt(object))]
    const objects = refs
      .filter((ref) => isFlux(ref, kind))
      .flatMap((ref) => this.object(ref, live.get(idOf(ref))) ?? [])
    return new Map(
      objects.map((object) => [objectId(object), object === live.get(objectId(object)) ? object : wellFormed(object)]),
    )
  }

  /** A Flux object as the base has it, whether or not Flux has got as far as making it. */
  onBase(ref: ObjectRef): FluxObject | undefined {
    const object = onBaseOf(this.declared.get(inventoryId(ref))?.plan, ref)
    return object && wellFormed(object as KubeObject as FluxObject)
  }

  /** The id of the layer that applies an object of this cluster. */
  layerOf(ref: ObjectRef): string | undefined {
    const [holder] = this.holders.get(inventoryId(ref)) ?? []
    return this.declared.get(inventoryId(ref))?.plan.id ?? (holder && objectId(holder))
  }

  #deletes(id: string, live: KubeObject): boolean {
    return this.#pruned.has(id) && this.#pruned.get(id) === ownerIdOf(live) && !isExemptFromPrune(live.metadata)
  }

  #prune(layer: FluxObject, ids: string[]): void {
    if (layer.spec?.kubeConfig) return
    for (const id of ids) {
      const adopter = this.declared.get(id)?.plan.id
      if (this.#pruned.has(id) || (adopter && adopter !== objectId(layer))) continue
      this.#pruned.set(id, objectId(layer))
      const ref = parseInventoryId(id)
      const child = isFlux(ref, 'Kustomization') && this.liveLayers.get(idOf(ref))
      if (child && this.#deletes(id, child) && deletesOnRemoval(child)) this.#prune(child, inventoryOf(child))
    }
  }
}
