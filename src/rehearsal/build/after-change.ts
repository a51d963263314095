/** The cluster as the change would leave it, as far as the layers built so far tell. */
import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { type FluxKind, type FluxObject, objectId, ownerIdOf, refOf } from '../../flux/objects.ts'
import { deletesOnRemoval, isExemptFromPrune, isSkippedOnApply, prunes } from '../../flux/ownership.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import { append } from '../../lists.ts'
import { at, isMapping, listOf, type Mapping } from '../../repo/values.ts'
import { isFlux } from '../kinds.ts'
import { type AffectedLayer, appliedBuild, keyIn, onBaseOf } from './affected-layer.ts'
import { isBuilt } from './builder.ts'
import { type BuiltObject, refOfBuilt } from './output.ts'
import { staleIn } from './stale.ts'

/** An object in the build of an affected layer. */
interface Declared {
  object: BuiltObject
  by: AffectedLayer
  /** It is the same as what Flux has applied. */
  unchanged: boolean
}

const LISTS = ['dependsOn', 'healthChecks', 'sources', 'artifacts', 'valuesFrom', 'substituteFrom']

function withValidFields(value: unknown): Mapping {
  const entries = Object.entries(isMapping(value) ? value : {}).map(([field, inner]) => {
    if (field === 'postBuild' && inner) return [field, withValidFields(inner)]
    // A variable that we can't read is no reason to leave a layer or release unchecked.
    if (field === 'suspend') return [field, inner === true]
    return [field, LISTS.includes(field) ? listOf(inner).filter((it) => typeof at(it, 'name') === 'string') : inner]
  })
  return Object.fromEntries(entries)
}

/** No API server has validated a manifest yet, so malformed lists are emptied here. Its dry run reports them. */
export const wellFormed = (object: KubeObject): FluxObject =>
  ({ ...object, spec: withValidFields(at(object, 'spec')) }) as FluxObject

export class AfterChange {
  /** The layers that were built, by id. */
  readonly affected: Map<string, AffectedLayer>
  /** The Kustomizations that exist now, whatever their source. */
  readonly liveLayers: Map<string, FluxObject>
  /** What the affected layers would apply, by `keyIn`. Where two declare one object, a changed one is kept. */
  readonly declared = new Map<string, Declared>()
  /** The live layers that have an object in their inventories, by `keyIn`. */
  readonly holders = new Map<string, FluxObject[]>()
  /** The ids of the affected layers that declare an object, by `keyIn`. */
  readonly #declarers = new Map<string, string[]>()
  /** The id of the layer that would prune an object, by its inventory id. */
  readonly #pruners = new Map<string, string>()

  constructor(affected: Map<string, AffectedLayer>, liveLayers: Map<string, FluxObject>) {
    this.affected = affected
    this.liveLayers = liveLayers
    for (const layer of liveLayers.values()) {
      for (const id of inventoryOf(layer)) append(this.holders, keyIn(layer, id), layer)
    }
    for (const by of affected.values()) {
      const applied = appliedBuild(by)?.objects
      for (const [id, object] of isBuilt(by.next) ? by.next.objects : []) {
        const [key, unchanged] = [keyIn(by.layer, id), isDeepStrictEqual(object, applied?.get(id))]
        if (!unchanged || !this.declared.has(key)) this.declared.set(key, { object, by, unchanged })
        append(this.#declarers, key, by.id)
      }
    }
    for (const each of affected.values()) {
      const stale = prunes(each.layer) && !each.layer.spec?.suspend ? staleIn(each) : []
      this.#prune(
        each.layer,
        stale.flatMap(({ id, doubt }) => (doubt ? [] : id)),
      )
    }
  }

  /** One object after the change. `live` is that object now. */
  object<T extends KubeObject>(ref: ObjectRef, live: T | undefined): T | undefined {
    if (live && this.deletes(ref, live)) return undefined
    const declared = this.declared.get(inventoryId(ref))
    if (!declared || isSkippedOnApply(declared.object.metadata, live?.metadata)) return live
    return declared.unchanged && live ? live : (declared.object as KubeObject as T)
  }

  /** Every object of a Flux kind after the change, by id. `live` are those that exist now. */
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
    const object = onBaseOf(this.declared.get(inventoryId(ref))?.by, ref)
    return object && wellFormed(object)
  }

  /** The id of the layer that applies an object of this cluster. */
  layerOf(ref: ObjectRef): string | undefined {
    const [holder] = this.holders.get(inventoryId(ref)) ?? []
    return this.declared.get(inventoryId(ref))?.by.id ?? (holder && objectId(holder))
  }

  /** The ids of the layers that would apply an object, by `keyIn`: those built, and those left as they are. */
  declarersOf(key: string): string[] {
    const untouched = (this.holders.get(key) ?? []).map(objectId).filter((id) => !this.affected.has(id))
    return [...(this.#declarers.get(key) ?? []), ...untouched]
  }

  /** Whether a layer would prune this live object. */
  deletes(ref: ObjectRef, live: KubeObject): boolean {
    const pruner = this.#pruners.get(inventoryId(ref))
    return pruner !== undefined && pruner === ownerIdOf(live) && !isExemptFromPrune(live.metadata)
  }

  #prune(layer: FluxObject, ids: string[]): void {
    if (layer.spec?.kubeConfig) return
    for (const id of ids) {
      const adopter = this.declared.get(id)?.by.id
      if (this.#pruners.has(id) || (adopter && adopter !== objectId(layer))) continue
      this.#pruners.set(id, objectId(layer))
      const ref = parseInventoryId(id)
      const child = isFlux(ref, 'Kustomization') && this.liveLayers.get(idOf(ref))
      if (child && this.deletes(ref, child) && deletesOnRemoval(child)) this.#prune(child, inventoryOf(child))
    }
  }
}
