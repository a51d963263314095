/** An index of the store's inventories, so that a rule can ask which layers apply an object without a search. */
import { idOf } from '../../findings.ts'
import { outputIdsOf } from '../../flux/generator.ts'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxKind, type FluxObject } from '../../flux/objects.ts'
import { Relation } from '../../relation.ts'
import type { ObjectState } from './object.ts'

const endingOf = (kind: FluxKind) => `_${FLUX_GROUPS[kind]}_${kind}`
/** How the inventory entries that matter here end: Flux's own children, and what values and variables come from. */
const CHILDREN = (['Kustomization', 'HelmRelease', 'ResourceSet'] as const).map(endingOf)
const CHILDREN_AND_VALUES = [...CHILDREN, '__ConfigMap', '__Secret']

/** Which Kustomizations' or ResourceSets' inventories hold an object, or which generators declare it. */
export class HolderIndex {
  readonly #states: ReadonlyMap<string, ObjectState>
  readonly #relation = new Relation()
  /** ConfigMaps and Secrets can far outnumber layers, so they are indexed only once a rule asks about one. */
  #indexed = CHILDREN

  constructor(states: ReadonlyMap<string, ObjectState>) {
    this.#states = states
  }

  of(id: string): ReadonlySet<string> {
    if (this.#indexed === CHILDREN && /^(?:ConfigMap|Secret)\//.test(id)) {
      this.#indexed = CHILDREN_AND_VALUES
      for (const holder of this.#states.keys()) this.update(holder)
    }
    return this.#relation.ownersOf(id)
  }

  /** Returns the ids that the holder gained or lost. */
  update(holder: string): string[] {
    const object = this.#states.get(holder)?.object
    return this.#relation.set(holder, object ? heldBy(object, this.#indexed) : [])
  }
}

function heldBy(object: FluxObject, endings: string[]): string[] {
  if (object.kind === 'ArtifactGenerator') return outputIdsOf(object)
  // With `kubeConfig` the inventory is of another cluster.
  if (!['Kustomization', 'ResourceSet'].includes(object.kind) || object.spec?.kubeConfig) return []
  return inventoryOf(object)
    .filter((entry) => endings.some((ending) => entry.endsWith(ending)))
    .map((entry) => idOf(parseInventoryId(entry)))
}
