/** What each Flux source would serve on the base and with the change. build/ looks a layer's files up here. */
import { inputIdsOf } from '../../flux/generator.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { at, textOf } from '../../repo/values.ts'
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

/** The kinds of source that can serve a repository's files. */
export const SERVING_KINDS = ['GitRepository', 'OCIRepository', 'Bucket'] as const

/** `sources` all serve these files. */
export function artifactsOf(files: Files, sources: FluxObject[], generators: FluxObject[], scratch: string): Artifacts {
  const artifacts: Artifacts = new Map()
  for (const source of sources) {
    const [id, contents] = [objectId(source), contentsOf(files, source)]
    artifacts.set(id, { contents })
    for (const generator of generators.filter((it) => inputIdsOf(it).includes(id))) {
      const { outputs, failure } = generate(generator, id, contents, scratch)
      for (const [output, contents] of outputs) if (!artifacts.has(output)) artifacts.set(output, { contents, failure })
    }
  }
  return artifacts
}

/** Whether two GitRepositories follow one branch of one repository, whatever the protocol. */
export const isSameBranch = (a: FluxObject, b: FluxObject): boolean =>
  branchOf(a) !== undefined && branchOf(a) === branchOf(b)

function branchOf({ kind, spec }: FluxObject): string | undefined {
  const [name, branch = 'master', ...pins] = ['name', 'branch', 'tag', 'semver', 'commit'].map((it) =>
    textOf(at(spec, 'ref', it)),
  )
  const repository = textOf(at(spec, 'url'))?.replace(/^\w+:\/\/([^@/]*@)?|(\.git)?\/?$/g, '')
  if (kind !== 'GitRepository' || !repository || pins.some(Boolean)) return undefined
  return `${repository.toLowerCase()} ${name ?? `refs/heads/${branch}`}`
}
