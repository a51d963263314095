/** Works out a cluster's root Kustomization and its source from the root folder, since no cluster can be asked. */
import { idOf, type ObjectRef } from '../../findings.ts'
import {
  FLUX_GROUPS,
  type FluxKind,
  type FluxObject,
  isKind,
  objectId,
  refOfId,
  sourceIdOf,
} from '../../flux/objects.ts'
import { at, stringsIn, textOf } from '../../repo/values.ts'
import { isFlux } from '../kinds.ts'
import { SERVING_KINDS } from '../source/artifacts.ts'
import type { Revisions } from '../source/base.ts'
import { type ClusterFolder, foldersOf } from '../source/clusters.ts'
import { contentsOf, pathInArtifact } from '../source/contents.ts'
import type { Current } from '../view.ts'
import { wellFormed } from './after-change.ts'
import { type Builder, isBuilt } from './builder.ts'
import { type BuiltObject, refOfBuilt } from './output.ts'
import { recipeOf } from './recipe.ts'

const UNREAD_VARIABLES = { substituteFrom: [{ kind: 'Secret', name: 'unknown', optional: true }] }

export function fluxObject(id: string, spec: object = {}): FluxObject {
  const { kind, namespace, name } = refOfId(id)
  const apiVersion = `${FLUX_GROUPS[kind as FluxKind]}/v1`
  return { apiVersion, kind, metadata: { namespace, name }, spec } as FluxObject
}

/** The root and its source as Flux makes them, for a folder that does not declare its own. */
function madeUp({ folder: path, instance }: ClusterFolder, otherSource?: string) {
  const namespace = instance?.namespace ?? 'flux-system'
  const [kind = 'GitRepository', name = namespace, url, ref] = ['kind', 'name', 'url', 'ref'].map((field) =>
    textOf(at(instance?.spec, 'sync', field)),
  )
  const id = otherSource ?? `${kind}/${namespace}/${name}`
  const spec = {
    path,
    prune: true,
    sourceRef: refOfId(id),
    // For all that we know, it decrypts. It has variables only if the FluxInstance patches them in.
    decryption: { provider: 'sops' },
    ...(stringsIn(instance?.spec).some((it) => it.includes('postBuild')) && { postBuild: UNREAD_VARIABLES }),
  }
  return {
    root: fluxObject(`Kustomization/${namespace}/${name}`, spec),
    source: fluxObject(id, otherSource ? {} : { url, ref: { name: ref } }),
  }
}

interface Inputs {
  revisions: Revisions
  builder: Builder
  /** A cluster with nothing in it. */
  current: Current
  /** The input `source`. */
  named?: ObjectRef
}

export async function rootOf(cluster: ClusterFolder, { revisions, builder, current, named }: Inputs) {
  const usual = madeUp(cluster)
  async function objectsIn(files = revisions.next): Promise<BuiltObject[] | undefined> {
    const recipe = await recipeOf(usual.root, { contents: contentsOf(files, usual.source) }, async () => 'unreadable')
    await builder.build([recipe])
    const build = await builder.resultOf(recipe, current)
    return isBuilt(build) ? [...build.objects.values()] : undefined
  }
  const objects = (await objectsIn(revisions.base)) ?? (await objectsIn()) ?? []
  const layers = objects.filter((it) => isFlux(refOfBuilt(it), 'Kustomization')).map(wellFormed)
  const own = layers.find(({ spec }) => pathInArtifact(spec?.path) === cluster.folder)
  // The source of this repository is the one whose layers name folders that are here.
  const isHere = ({ spec }: FluxObject) =>
    pathInArtifact(spec?.path) !== '.' && foldersOf(revisions.next).has(pathInArtifact(spec?.path))
  const candidates = (own ? [own] : layers.filter(isHere))
    .flatMap((it) => sourceIdOf(it) ?? [])
    .filter((id) => SERVING_KINDS.some((kind) => isKind(id, kind)))
  const likeliest = candidates.find((it) => it.endsWith(`/${usual.source.metadata.name}`)) ?? candidates[0]
  const id = (named && !own ? idOf(named) : likeliest) ?? objectId(usual.source)
  const { root, source } = id === objectId(usual.source) ? usual : madeUp(cluster, id)
  const declared = objects.find((it) => idOf(refOfBuilt(it)) === id)
  return { root: own ?? root, source: declared ? wellFormed(declared) : source }
}
