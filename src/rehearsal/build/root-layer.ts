/** Works out a cluster's root Kustomization and its source from the root folder, since no cluster can be asked. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { FLUX_GROUPS, type FluxKind, type FluxObject, refOfId, sourceIdOf } from '../../flux/objects.ts'
import { isFlux } from '../kinds.ts'
import type { Revisions } from '../source/base.ts'
import { contentsOf, pathInArtifact } from '../source/contents.ts'
import type { Current } from '../view.ts'
import { wellFormed } from './after-change.ts'
import { type Builder, isBuilt } from './builder.ts'
import { type BuiltObject, refOfBuilt } from './output.ts'
import { recipeOf } from './recipe.ts'

const DEFAULT_SOURCE = 'GitRepository/flux-system/flux-system'

function fluxObject(id: string, spec: object = {}): FluxObject {
  const { kind, namespace, name } = refOfId(id)
  const apiVersion = `${FLUX_GROUPS[kind as FluxKind]}/v1`
  return { apiVersion, kind, metadata: { namespace, name }, spec } as FluxObject
}

/** The root as Flux makes it, for a folder that does not declare its own. It may well decrypt, for all that we know. */
function madeUpRoot(path: string, sourceId: string): FluxObject {
  const { kind, namespace, name } = refOfId(sourceId)
  const spec = { path, prune: true, decryption: { provider: 'sops' }, sourceRef: { kind, namespace, name } }
  return fluxObject('Kustomization/flux-system/flux-system', spec)
}

interface Inputs {
  revisions: Revisions
  builder: Builder
  /** A cluster with nothing in it. */
  current: Current
  /** The input `source`. */
  named?: ObjectRef
}

export async function rootOf(folder: string, { revisions, builder, current, named }: Inputs) {
  async function objectsIn(files = revisions.next): Promise<BuiltObject[] | undefined> {
    const served = { contents: contentsOf(files, fluxObject(DEFAULT_SOURCE)) }
    const recipe = await recipeOf(madeUpRoot(folder, DEFAULT_SOURCE), served, async () => 'unreadable')
    await builder.build([recipe])
    const build = await builder.resultOf(recipe, current)
    return isBuilt(build) ? [...build.objects.values()] : undefined
  }
  const objects = (await objectsIn(revisions.base)) ?? (await objectsIn()) ?? []
  const layers = objects.filter((it) => isFlux(refOfBuilt(it), 'Kustomization')).map(wellFormed)
  const own = layers.find(({ spec }) => pathInArtifact(spec?.path) === folder)
  // The source of this repository is the one whose layers name folders that are here.
  const paths = [...revisions.next.keys()]
  const isHere = ({ spec }: FluxObject) => paths.some((path) => path.startsWith(`${pathInArtifact(spec?.path)}/`))
  const sources = (own ? [own] : layers.filter(isHere)).flatMap((it) => sourceIdOf(it) ?? [])
  const candidates = sources.filter((id) => /^(GitRepository|OCIRepository|Bucket)\//.test(id))
  const id = named
    ? idOf(named)
    : (candidates.find((it) => it.endsWith('/flux-system')) ?? candidates[0] ?? DEFAULT_SOURCE)
  const source = objects.find((it) => idOf(refOfBuilt(it)) === id)
  return { root: own ?? madeUpRoot(folder, id), source: source ? wellFormed(source) : fluxObject(id) }
}
