/** A repository often defines an object once for each cluster. The live layers' paths say which one is meant. */
import { posix } from 'node:path'
import { idOf } from '../../findings.ts'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { type FluxObject, ownerIdOf, sourceIdOf } from '../../flux/objects.ts'
import { append } from '../../lists.ts'
import { at, textsOf } from '../../repo/values.ts'
import { type Build, type Place, type PlacedFinding, wantedManifestOf } from './place.ts'

/** `live` holds the Flux objects by id, and `source` is the id of the source that this repository feeds. */
export function withPaths(findings: PlacedFinding[], live: Map<string, FluxObject>, source: string): PlacedFinding[] {
  const names = new Set(findings.flatMap(({ places = [] }) => places.map((place) => wantedManifestOf(place).name)))
  if (names.size === 0) return findings
  const holdersOf = holders([...live.values()], names)
  const objectAt = (place: Place) => ('object' in place ? live.get(idOf(place.object)) : undefined)

  function complete(place: Place, index: number, places: Place[]): Place {
    const object = objectAt(place)
    // An object that was never applied is in no inventory, but the layer that failed on it comes later in the list.
    const failing = places
      .slice(index + 1)
      .map(objectAt)
      .filter(isLayer)
      .filter((layer) => layer !== object)
    const labelled = [live.get((object && ownerIdOf(object)) ?? '')].filter(isLayer)
    const isRemote = failing.some(({ spec }) => spec?.kubeConfig)
    const known = isRemote ? [] : [...labelled, ...holdersOf(place)]
    const layers = 'policy' in place ? known : [...failing, ...known]
    return {
      ...place,
      ...(isLayer(object) && { path: object.spec?.path ?? '' }),
      builds: [...new Set(layers)].flatMap((layer) => buildsOf(layer, source)),
    }
  }
  return findings.map((finding) => (finding.places ? { ...finding, places: finding.places.map(complete) } : finding))
}

const isLayer = (object?: FluxObject): object is FluxObject => object?.kind === 'Kustomization'

/** Finds the layers whose inventories hold a place in this cluster. */
function holders(objects: FluxObject[], names: Set<string>): (place: Place) => FluxObject[] {
  const byName = new Map<string, { layer: FluxObject; id: string }[]>()
  for (const layer of objects.filter((object) => isLayer(object) && !object.spec?.kubeConfig)) {
    for (const id of inventoryOf(layer)) {
      const { name } = parseInventoryId(id)
      if (names.has(name)) append(byName, name, { layer, id })
    }
  }
  return (place) => {
    const { name, namespace, isType } = wantedManifestOf(place)
    return (byName.get(name) ?? []).flatMap(({ layer, id }) => {
      const entry = parseInventoryId(id)
      return isType(entry) && entry.namespace === (namespace ?? entry.namespace) ? [layer] : []
    })
  }
}

function buildsOf(layer: FluxObject, source: string): Build[] {
  const { path = '', sourceRef } = layer.spec ?? {}
  // The paths of a layer on another source are those of another repository.
  if (sourceIdOf(layer) !== source && sourceRef?.kind !== 'ExternalArtifact') return []
  const components = textsOf(at(layer, 'spec', 'components')).map((component) => posix.join(path, component))
  return [path, ...components].map((folder) => ({ path: folder, fromGit: sourceRef?.kind === 'GitRepository' }))
}
