/** Finds the default of the `source` input, which only the cluster knows. Both wings start with it. */
import type { RunContext } from '../context.ts'
import { idOf } from '../findings.ts'
import { inputIdsOf } from '../flux/generator.ts'
import { FLUX_GROUPS, type FluxKind, type FluxObject, refOfId, sourceIdOf } from '../flux/objects.ts'
import type { Cluster } from '../kube/cluster.ts'
import { UsageError } from '../usage-error.ts'

const BOOTSTRAP = 'Kustomization/flux-system/flux-system'

/** The id of the source that the run is about: the input, or else the one that Flux was bootstrapped from. */
export async function resolveSource({ settings }: RunContext, cluster: Cluster): Promise<string> {
  const [layers] = await Promise.all([
    cluster.resource(FLUX_GROUPS.Kustomization, 'Kustomization'),
    // Only to have its discovery done by the time that it is needed.
    cluster.resource(FLUX_GROUPS.GitRepository, settings.source?.kind ?? 'GitRepository'),
  ])
  if (!layers) {
    throw new UsageError(
      'flux-not-installed',
      `Flux is not installed in this cluster: it does not serve Kustomizations of ${FLUX_GROUPS.Kustomization}.`,
      'Check that `kubeconfig` and `context` name the right cluster.',
    )
  }
  if (settings.source) return idOf(settings.source)

  const get = async (id: string | undefined) => {
    const ref = refOfId(id ?? '')
    const resource = ref.group && (await cluster.resource(ref.group, ref.kind as FluxKind))
    const object = resource ? await cluster.get<FluxObject>(resource, ref) : undefined
    return object && { ...object, kind: ref.kind as FluxKind }
  }
  const bootstrap = await get(BOOTSTRAP)
  const source = bootstrap && sourceIdOf(bootstrap)
  if (!source) {
    throw new UsageError(
      'source-missing',
      'There is no Kustomization flux-system/flux-system to take the source from.',
      'Set `source` to the Kind/namespace/name of the source that this workflow deploys.',
    )
  }
  // A generated artifact has no commit of its own to wait for, but what it is made from has.
  const artifact = source.startsWith('ExternalArtifact/') ? await get(source) : undefined
  const generator = artifact && (await get(sourceIdOf(artifact)))
  const [only, ...others] = generator ? inputIdsOf(generator) : []
  return only && others.length === 0 ? only : source
}
