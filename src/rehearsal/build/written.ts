/** An object's manifests as they are written, for the few things that the output of flux no longer shows. */
import type { ObjectRef } from '../../findings.ts'
import { Manifests } from '../../locate/manifests.ts'
import type { KubernetesObject } from '../../repo/manifest.ts'
import { type Files, readFile, type SourceFile } from '../source/files.ts'

const parsed = new WeakMap<Files, { paths: string[]; manifests: Manifests }>()

/** The manifests and patches among these files that may be the object's. Their `file` is their path in `files`. */
export function manifestsOf(ref: ObjectRef, files: Files): KubernetesObject[] {
  const known = parsed.get(files) ?? {
    paths: [...files.keys()],
    manifests: new Manifests((path) => readFile(files.get(path) as SourceFile)),
  }
  parsed.set(files, known)
  return known.manifests.of(ref, known.paths)
}
