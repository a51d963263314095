import { isKustomizationFile } from './tree.ts'
import { at, isMapping, listOf, type Path, textOf } from './values.ts'
import type { Document } from './yaml.ts'

/** Tools whose own files borrow `apiVersion` and `kind`, and never reach a cluster. */
const TOOL_GROUPS =
  /^(skaffold|backstage\.io|.*\.backstage\.io|(chainsaw|cli|json)\.kyverno\.io|kuttl\.dev|kind\.x-k8s\.io|k3d\.io|eksctl\.io|ksail\.\w+|test\.gatekeeper\.sh|kpt\.dev|(.*\.)?config\.k8s\.io|kubeadm\.k8s\.io|audit\.k8s\.io)$/

export interface TypeMeta {
  /** Empty for the core group. */
  group: string
  kind: string
}

export const KUSTOMIZE_GROUP = 'kustomize.config.k8s.io'

/** A document of a file, with what it is. */
export interface Manifest extends Document {
  file: string
  /** Absent for YAML that is not Kubernetes. */
  type?: TypeMeta
}

/** The type of a Kubernetes object. */
export function typeOf(value: unknown): TypeMeta | undefined {
  if (!isMapping(value) || typeof value.apiVersion !== 'string' || typeof value.kind !== 'string') return undefined
  const version = /^(?:([^/]+)\/)?(?:v\d\w*|builtin)$/.exec(value.apiVersion)
  return version ? { group: version[1] ?? '', kind: value.kind } : undefined
}

export const isToolFile = ({ group }: TypeMeta): boolean => group !== KUSTOMIZE_GROUP && TOOL_GROUPS.test(group)

export function manifestOf(file: string, document: Document): Manifest {
  const type = typeOf(document.value)
  // A kustomization file may leave out its `apiVersion` and `kind`.
  if (!type && isKustomizationFile(file) && isMapping(document.value)) {
    return { ...document, file, type: { group: KUSTOMIZE_GROUP, kind: 'Kustomization' } }
  }
  return { ...document, file, type }
}

export const nameOf = (value: unknown): string | undefined => textOf(at(value, 'metadata', 'name'))

export type KubernetesObject = Pick<Manifest, 'file' | 'value' | 'lineOf'> & { type: TypeMeta }

/** The objects of a document: itself, or the items of a `List`. */
export function objectsOf(manifest: Manifest): KubernetesObject[] {
  const { type, value, lineOf } = manifest
  if (type?.kind !== 'List') return type ? [{ ...manifest, type }] : []
  return listOf(at(value, 'items')).flatMap((item, index) => {
    const itemType = typeOf(item)
    const lineOfItem = (path: Path) => lineOf(['items', index, ...path])
    return itemType ? { file: manifest.file, type: itemType, value: item, lineOf: lineOfItem } : []
  })
}
