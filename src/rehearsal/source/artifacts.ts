import { inputIdsOf } from '../../flux/generator.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { type Contents, contentsOf } from './contents.ts'
import type { Files } from './files.ts'
import { type Generated, generate } from './generator.ts'

export interface Served {
  contents: Contents
  /** Why its generator would make nothing. */
  failure?: Generated['failure'] & { generator: FluxObject }
}

/** By id, the artifacts that come of these files: the source's own, and those that are generated from it. */
export type Artifacts = Map<string, Served>

export function artifactsOf(files: Files, source: FluxObject, generators: FluxObject[], scratch: string): Artifacts {
  const id = objectId(source)
  const contents = contentsOf(files, source)
  const artifacts: Artifacts = new Map([[id, { contents }]])
  for (const generator of generators.filter((it) => inputIdsOf(it).includes(id))) {
    const { outputs, failure } = generate(generator, id, contents, scratch)
    for (const [output, contents] of outputs)
      artifacts.set(output, { contents, failure: failure && { ...failure, generator } })
  }
  return artifacts
}
