/** What each Flux source would serve on the base and with the change. build/ looks a layer's files up here. */
import { inputIdsOf } from '../../flux/generator.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { type Contents, contentsOf } from './contents.ts'
import type { Files } from './files.ts'
import { generate } from './generator.ts'

/** An artifact, as a source would serve it. */
export interface Artifact {
  contents: Contents
  /** Why the ArtifactGenerator that it comes from would fail. */
  failure?: string
}

/** Artifacts by the id of their source: the repository's own, and those that ArtifactGenerators make from it. */
export type Artifacts = Map<string, Artifact>

export function artifactsOf(files: Files, source: FluxObject, generators: FluxObject[], scratch: string): Artifacts {
  const id = objectId(source)
  const contents = contentsOf(files, source)
  const artifacts: Artifacts = new Map([[id, { contents }]])
  for (const generator of generators.filter((it) => inputIdsOf(it).includes(id))) {
    const { outputs, failure } = generate(generator, id, contents, scratch)
    for (const [output, contents] of outputs) artifacts.set(output, { contents, failure })
  }
  return artifacts
}
