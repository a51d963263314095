/** Sources, dependencies and values that would not exist, and dependencies that would go round in a circle. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, parseInventoryId } from '../../flux/inventory.ts'
import {
  checksHealthOf,
  dependencyIds,
  type FluxKind,
  type FluxObject,
  isFluxKind,
  objectId,
  type Reference,
  referenceId,
  refOf,
  refOfId,
} from '../../flux/objects.ts'
import { cyclesAmong } from '../../graph.ts'
import { at, isMapping, listOf, type Path } from '../../repo/values.ts'
import { hasStandIn } from '../build/unknown.ts'
import type { Future } from '../future.ts'
import type { Lines } from '../lines.ts'
import { isKind, isNamespace, type Live } from '../live.ts'
import type { Trouble } from '../outcome.ts'
import type { Planned } from '../planner.ts'
import type { Loss } from './losses.ts'

export interface Graph {
  planned: Planned
  live: Live
  lines: Lines
  /** Kustomizations and HelmReleases, as the change leaves them and as they are. */
  next: Map<string, FluxObject>
  present: Map<string, FluxObject>
  /** The ids of those that the change creates or alters, or that Flux has yet to apply. */
  affected: Set<string>
  /** The inventory ids of what the change deletes. */
  deleted: Set<string>
  /** The ids of the layers that we could not build, and that may create anything. */
  unbuilt: string[]
}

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

export async function missingReferences(graph: Graph): Promise<Trouble[]> {
  const { planned, live, lines, present, deleted } = graph
  const { future, artifacts, baseArtifacts } = planned
  const troubles: Trouble[] = []
  for (const [id, object] of graph.next) {
    for (const { path, target } of linksOf(object)) {
      const targetId = idOf(target)
      const isDeleted = deleted.has(inventoryId(target)) || (baseArtifacts.has(targetId) && !artifacts.has(targetId))
      if (
        !isDeleted &&
        (!graph.affected.has(id) || graph.unbuilt.some((other) => other !== id) || artifacts.has(targetId))
      )
        continue
      const found = isFluxKind(target.kind)
        ? (await live.flux(target.kind as FluxKind)).get(targetId)
        : await live.get(target)
      if (!isDeleted && (found || future.declared.has(inventoryId(target)) || isGeneratedElsewhere(target, graph)))
        continue
      const before = present.get(id)
      troubles.push({
        code: 'reference-missing',
        layer: object.kind === 'Kustomization' ? id : (future.layerOf(refOf(object)) ?? id),
        object: refOf(object),
        target,
        field: path.filter((step) => typeof step === 'string').join('.'),
        deleted: isDeleted,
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
  [...planned.future.declared.values()].some(({ object }) =>
    listOf(at(object, 'spec', 'artifacts')).some((it) => at(it, 'name') === name),
  )

export function cycles({ planned: { future }, lines, next, present, affected }: Graph): Trouble[] {
  const dependenciesIn = (objects: Map<string, FluxObject>, id: string) => {
    const object = objects.get(id)
    // An expression may accept a dependency that is not Ready.
    const dependsOn = listOf(object?.spec?.dependsOn).filter((it) => isMapping(it) && !it.readyExpr) as Reference[]
    return object ? dependencyIds({ ...object, spec: { dependsOn } }) : []
  }
  const edges = new Map([...next.keys()].map((id) => [id, dependenciesIn(next, id)]))
  for (const child of [...affected].flatMap((id) => next.get(id) ?? [])) {
    const parent = next.get(future.layerOf(refOf(child)) ?? '')
    if (!parent || parent === child) continue
    // A new child is made only once its parent's dependencies are Ready, and a parent that checks it waits for it.
    if (!present.has(objectId(child))) edges.get(objectId(child))?.push(...dependenciesIn(next, objectId(parent)))
    if (checksHealthOf(parent, objectId(child))) edges.get(objectId(parent))?.push(objectId(child))
  }
  return cyclesAmong(new Set(edges.keys()), (id) => [...(edges.get(id) ?? [])])
    .filter((cycle) => cycle.some((id) => affected.has(id)))
    .map((cycle) => {
      const after = (id: string) => cycle[(cycle.indexOf(id) + 1) % cycle.length] as string
      const isNew = (id: string) =>
        dependenciesIn(next, id).includes(after(id)) && !dependenciesIn(present, id).includes(after(id))
      const culprit = cycle.find(isNew) ?? (cycle[0] as string)
      const ref = refOfId(culprit)
      const entry = listOf(next.get(culprit)?.spec?.dependsOn).findIndex(
        (it) => at(it, 'name') === refOfId(after(culprit)).name,
      )
      return {
        code: 'dependency-circular',
        layer: ref.kind === 'Kustomization' ? culprit : (future.layerOf(ref) ?? culprit),
        cycle: [...cycle.slice(cycle.indexOf(culprit)), ...cycle.slice(0, cycle.indexOf(culprit))],
        alreadyFailing: cycle.every((id) => dependenciesIn(present, id).includes(after(id))),
        location: lines.ofObject(ref, ['spec', 'dependsOn', entry]),
      }
    })
}

/** An object that a layer would go on applying, though its Namespace or its CRD is deleted. */
export function stranded({ planned: { future, layers }, lines, deleted }: Graph, losses: Loss[]): Trouble[] {
  return losses.flatMap(({ ref: target, kind }) => {
    const needs = (ref: ObjectRef) =>
      isNamespace(target) ? ref.namespace === target.name : kind && isKind(ref, kind.group, kind.kind)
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
