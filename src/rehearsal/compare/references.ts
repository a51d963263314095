/** Sources, dependencies and values that would not exist. */

import { idOf, type ObjectRef } from '../../findings.ts'
import { inputIdsOf, mayGenerate } from '../../flux/generator.ts'
import { inventoryId, parseInventoryId } from '../../flux/inventory.ts'
import { type FluxObject, isFluxKind, type Reference, referenceId, refOf, refOfId } from '../../flux/objects.ts'
import { at, isMapping, listOf, type Path } from '../../repo/values.ts'
import { hasStandIn } from '../build/unknown.ts'
import type { Future } from '../future.ts'
import { isNamespace, isOfKind } from '../live.ts'
import type { Trouble } from '../outcome.ts'
import type { Planned } from '../planner.ts'
import type { Supplier } from './gaps.ts'
import type { Graph } from './graph.ts'
import type { Loss } from './losses.ts'

interface Link {
  path: Path
  target: ObjectRef
}

function linksOf(object: FluxObject): Link[] {
  const one = (...fields: string[]) => [{ path: ['spec', ...fields], reference: at(object.spec, ...fields) }]
  const each = (field: string) =>
    listOf(at(object.spec, field)).map((reference, index) => ({ path: ['spec', field, index], reference }))
  const values = each('valuesFrom').filter(
    ({ reference }) => at(reference, 'kind') === 'ConfigMap' && !at(reference, 'optional'),
  )
  return [
    ...one('sourceRef'),
    ...one('chartRef'),
    ...one('chart', 'spec', 'sourceRef'),
    ...each('dependsOn'),
    ...values,
  ]
    .filter(({ reference }) => isMapping(reference) && typeof reference.name === 'string')
    .map(({ path, reference }) => ({ path, target: refOfId(referenceId(object, reference as Reference)) }))
    .filter(({ target }) => (isFluxKind(target.kind) || target.kind === 'ConfigMap') && !hasStandIn(idOf(target)))
    .map(({ path, target }) => ({ path, target: { ...target, group: target.group ?? '' } }))
}

export async function missingReferences(graph: Graph, suppliers: Supplier[]): Promise<Trouble[]> {
  const { planned, live, lines, present, deleted } = graph
  const { future, artifacts, baseArtifacts } = planned
  const troubles: Trouble[] = []
  for (const [id, object] of graph.next) {
    for (const { path, target } of linksOf(object)) {
      const targetId = idOf(target)
      const isDeleted = deleted.has(inventoryId(target)) || (baseArtifacts.has(targetId) && !artifacts.has(targetId))
      if (!isDeleted && (!graph.affected.has(id) || artifacts.has(targetId))) continue
      const found = isFluxKind(target.kind) ? (await live.flux(target.kind)).get(targetId) : await live.get(target)
      if (!isDeleted && (found || future.declared.has(inventoryId(target)) || isGeneratedElsewhere(target, graph)))
        continue
      const before = present.get(id)
      const supplier = isDeleted ? undefined : suppliers.find((it) => it.id !== id && it.mayCreate(target))?.id
      troubles.push({
        code: 'reference-missing',
        layer: object.kind === 'Kustomization' ? id : (future.layerOf(refOf(object)) ?? id),
        object: refOf(object),
        target,
        field: path.filter((step) => typeof step === 'string').join('.'),
        deleted: isDeleted,
        supplier,
        unproven: supplier !== undefined,
        alreadyFailing:
          !found && before !== undefined && linksOf(before).some((link) => idOf(link.target) === targetId),
        location: lines.ofObject(refOf(object), [...path, 'name']),
      })
    }
  }
  return troubles
}

const isGeneratedElsewhere = ({ kind, name }: ObjectRef, { planned }: Graph): boolean =>
  kind === 'ExternalArtifact' &&
  [...planned.future.flux('ArtifactGenerator', new Map()).values()].some(
    (generator) => !inputIdsOf(generator).some((id) => planned.artifacts.has(id)) && mayGenerate(generator, name),
  )

/** An object that a layer would go on applying, though its Namespace or its CRD is deleted. */
export function stranded({ planned: { future, layers }, lines, deleted }: Graph, losses: Loss[]): Trouble[] {
  return losses.flatMap(({ ref: target, kind }) => {
    const needs = (ref: ObjectRef) =>
      isNamespace(target) ? ref.namespace === target.name : kind && isOfKind(ref, kind.group, kind.kind)
    const object = [...future.declared.keys(), ...future.holders.keys()]
      .filter((id) => !deleted.has(id) && !id.includes(' '))
      .map(parseInventoryId)
      .find((ref) => needs(ref) && stillApplies(future, layers, ref))
    if (!object) return []
    const field = isNamespace(target) ? ['metadata', 'namespace'] : ['kind']
    const location = lines.ofObject(object, field)
    return {
      code: 'reference-missing',
      layer: future.layerOf(object) ?? '',
      object,
      target,
      field: field.join('.'),
      deleted: true,
      location,
    }
  })
}

function stillApplies(future: Future, layers: Planned['layers'], ref: ObjectRef): boolean {
  const id = future.layerOf(ref) ?? ''
  return future.declared.has(inventoryId(ref)) || (layers.has(id) && !future.plans.has(id))
}
