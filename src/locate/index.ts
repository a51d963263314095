/**
 * Finds the line for a finding, before the merge and after the push. It prefers a line that the commit changed. For an
 * object, definitions.ts gathers the lines that set its fields, and choice.ts picks one. layer-files.ts does the rest.
 */
import { idOf, type Location, type ObjectRef } from '../findings.ts'
import { refOfId } from '../flux/objects.ts'
import { oncePer } from '../once.ts'
import { nameOf } from '../repo/manifest.ts'
import { isYamlFile } from '../repo/tree.ts'
import { chooseLine } from './choice.ts'
import { definitions, type Repository } from './definitions.ts'
import { isChanged } from './edits.ts'
import { linesInLayer } from './layer-files.ts'
import type { Hint, Place } from './place.ts'

const POLICY_TYPE =
  /^(kyverno\.io\/(Cluster)?Policy|policies\.kyverno\.io\/\w+Policy|admissionregistration\.k8s\.io\/\w+AdmissionPolicy|constraints\.gatekeeper\.sh\/\w+|policies\.kubewarden\.io\/\w+Policy(Group)?|policy\.(sigstore\.dev|jspolicy\.com)\/\w+Policy)$/

/** The finder gives the first of the places whose line the commit changed, or else the first that has a line. */
export function lineFinder(repository: Repository): (places: Place[]) => Location | undefined {
  const { edits, allFiles = [] } = repository
  const { manifests, filesOf, linesOf } = definitions(repository)

  const lineOfObject = (ref: ObjectRef, hint: Hint, layers: string[] = [], mayBeRenamed = true) =>
    chooseLine(linesOf(ref, layers, mayBeRenamed), hint, edits, ref.kind === 'HelmRelease')?.location

  const lineOfPolicy = oncePer((policy: string) => {
    const [name = '', namespace] = policy.split('/').reverse()
    const files = allFiles.filter((file) => isYamlFile(file) && manifests.textOf(file).includes(name))
    const found = files
      .flatMap(manifests.objectsOf)
      .find(({ type, value }) => nameOf(value) === name && POLICY_TYPE.test(`${type.group}/${type.kind}`))
    return found && lineOfObject({ ...found.type, namespace, name }, {}, [], false)
  })

  function linesAt(place: Place, index: number, places: Place[]): (Location | undefined)[] {
    if ('policy' in place) return [lineOfPolicy(place.policy)]
    if ('layer' in place) {
      const found = linesInLayer(place, { files: filesOf(place.layer) ?? [], manifests, edits })
      return found.map((it) => ('file' in it ? it : lineOfObject(refOfId(place.layer), it)))
    }
    // An object that was never applied is in no inventory, but the layer that failed on it comes later in the list.
    const later = places.slice(index + 1).flatMap((it) => ('object' in it ? idOf(it.object) : []))
    const owners = (kind: string) => later.filter((id) => id.startsWith(`${kind}/`) && id !== idOf(place.object))
    // What a chart renders has no manifest, and must not take that of an object with a shorter name.
    return [lineOfObject(place.object, place, owners('Kustomization'), owners('HelmRelease').length === 0)]
  }

  return (places) => {
    const found = places.flatMap(linesAt).filter((location) => location !== undefined)
    return found.find((location) => isChanged(edits, location)) ?? found[0]
  }
}
