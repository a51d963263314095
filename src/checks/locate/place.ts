import type { Finding, ObjectRef } from '../../findings.ts'
import type { NamedFile } from './build-error.ts'

/** A folder that a live Kustomization builds, relative to its artifact. */
export interface Build {
  path: string
  /** The artifact is the whole repository. Any other may have been made from a subfolder. */
  fromGit: boolean
}

/** What is at fault within a manifest. */
export interface Hint {
  container?: string
  image?: string
  /** The end of its path, with dots. */
  field?: string
  value?: string
  /** Its whole path, as the API server writes it. */
  refused?: string
}

/** Something that may have a manifest in the repository: an object, or an admission policy known by name alone. */
export type Place = ({ object: ObjectRef } | { policy: string }) & {
  /** Its own `spec.path`, if it is a live Kustomization. */
  path?: string
  /** What the layers that apply it build, likeliest first. */
  builds?: Build[]
  hint?: Hint
  /** The file that a layer could not build, which goes before the layer's own manifest. */
  unbuilt?: NamedFile
}

/** A finding from the cluster, with the places where it could be annotated, best first. */
export type PlacedFinding = Finding & { places?: Place[] }

const POLICY_TYPES =
  /^(kyverno\.io\/(Cluster)?Policy|policies\.kyverno\.io\/\w+Policy|admissionregistration\.k8s\.io\/\w+AdmissionPolicy|constraints\.gatekeeper\.sh\/\w+|policies\.kubewarden\.io\/\w+Policy(Group)?|policy\.(sigstore\.dev|jspolicy\.com)\/\w+Policy)$/

interface WantedManifest {
  name: string
  namespace?: string
  isType(type: { group?: string; kind: string }): boolean
}

/** What a manifest or an inventory entry must be to stand for a place. */
export function wantedManifestOf(place: Place): WantedManifest {
  if ('policy' in place) {
    const [name = '', namespace] = place.policy.split('/').reverse()
    return { name, namespace, isType: ({ group, kind }) => POLICY_TYPES.test(`${group}/${kind}`) }
  }
  const { name, namespace, kind, group } = place.object
  return { name, namespace, isType: (type) => type.kind === kind && type.group === (group ?? type.group) }
}
