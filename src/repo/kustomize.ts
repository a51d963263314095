import { posix } from 'node:path'
import { KUSTOMIZE_GROUP, type KubernetesObject } from './manifest.ts'
import { at, listOf, textOf, textsOf } from './values.ts'

/** What a kustomization file builds from. Paths are relative to the workspace. */
export interface Overlay {
  folder: string
  namespace?: string
  /** Files and folders whose objects it includes. */
  resources: string[]
  patches: string[]
}

export const resolveIn = (folder: string, path: string): string => posix.join(folder, path).replace(/(?<=.)\/$/, '')

/** A path, then each folder above it. */
export function lineage(path: string): string[] {
  const parent = posix.dirname(path)
  return parent === path ? [path] : [path, ...lineage(parent)]
}

export function overlayOf({ file, type, value }: KubernetesObject): Overlay | undefined {
  if (type.group !== KUSTOMIZE_GROUP) return undefined
  const folder = posix.dirname(file)
  const paths = (...fields: string[]) =>
    fields
      .flatMap((field) => listOf(at(value, field)))
      .flatMap((entry) => textsOf(at(entry, 'path') ?? entry))
      .map((path) => resolveIn(folder, path))
  return {
    folder,
    namespace: textOf(at(value, 'namespace')),
    resources: paths('resources', 'bases', 'components'),
    patches: paths('patches', 'patchesStrategicMerge'),
  }
}
