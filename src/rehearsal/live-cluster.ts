/** Answers "what exists now?" from the API server. Each thing is read once, and a Secret never. */

import type { RunContext } from '../context.ts'
import type { ObjectRef } from '../findings.ts'
import { inputIdsOf, outputIdsOf } from '../flux/generator.ts'
import { inventoryId } from '../flux/inventory.ts'
import { FLUX_GROUPS, type FluxKind, type FluxObject, objectId, refOfId } from '../flux/objects.ts'
import { type Cluster, isForbidden, isSecret, type KubeObject, type Query, type Resource } from '../kube/cluster.ts'
import { resolveSource } from '../settings/source.ts'
import { UsageError } from '../usage-error.ts'
import { someOf } from '../words.ts'
import type { BuiltObject } from './build/output.ts'
import type { Current, GroupKind, MetadataQuery } from './view.ts'

function unreadableIfForbidden(error: unknown): 'unreadable' {
  if (isForbidden(error)) return 'unreadable'
  throw error
}

/** No object has such a name, and in a request it would be a step of the path. */
const isPathLike = (name = ''): boolean => /^\.\.?$|[/%]/.test(name)

const apiVersionOf = ({ group, version }: Resource): string => (group ? `${group}/${version}` : version)

export class LiveCluster implements Current {
  readonly cluster: Cluster
  readonly #answers = new Map<string, Promise<unknown>>()

  constructor(cluster: Cluster) {
    this.cluster = cluster
  }

  async isNamespaced({ group = '', kind }: GroupKind): Promise<boolean | undefined> {
    return (await this.cluster.resource(group, kind))?.namespaced
  }

  capabilities(): Promise<{ kubeVersion?: string; apiVersions: string[] }> {
    return this.#once(['capabilities'], async () => {
      const [kubeVersion, resources] = await Promise.all([this.cluster.version(), this.cluster.servedResources()])
      // Charts ask for both `group/version` and `group/version/Kind`.
      const names = resources.flatMap((it) => [apiVersionOf(it), `${apiVersionOf(it)}/${it.kind}`])
      return { kubeVersion, apiVersions: [...new Set(names)] }
    })
  }

  /** Being forbidden to list Flux's objects is an error. */
  flux(kind: FluxKind): Promise<Map<string, FluxObject>> {
    return this.#once(['flux', kind], async () => {
      const resource = await this.cluster.resource(FLUX_GROUPS[kind], kind)
      const objects = resource ? await this.cluster.list<FluxObject>(resource) : []
      return new Map(objects.map((object) => [objectId(object), object]))
    })
  }

  get(ref: ObjectRef, version?: string): Promise<BuiltObject | 'unreadable' | undefined> {
    return this.#once(['get', inventoryId(ref), version], async () => {
      if (isSecret(ref)) return 'unreadable'
      const resource = await this.cluster.resource(ref.group ?? '', ref.kind, version)
      if (!resource || (resource.namespaced && !ref.namespace) || [ref.name, ref.namespace].some(isPathLike))
        return undefined
      return this.cluster.get<BuiltObject>(resource, ref, { managedFields: 'fields' }).catch(unreadableIfForbidden)
    })
  }

  list(kind: GroupKind, namespace?: string): Promise<BuiltObject[] | 'unreadable'> {
    return this.#list<BuiltObject>(kind, { namespace })
  }

  async find(kind: GroupKind, { namespace, name, labels = {} }: MetadataQuery): Promise<KubeObject[]> {
    const labelSelector = Object.entries(labels)
      .map((label) => label.join('='))
      .join()
    const fieldSelector = name && `metadata.name=${name}`
    const found = await this.#list(kind, { namespace, labelSelector, fieldSelector, metadataOnly: true })
    return found === 'unreadable' ? [] : found
  }

  /** The source that the run is about. A generated artifact stands for the one source that it is made from. */
  async source(context: RunContext): Promise<FluxObject> {
    const [named, generators] = await Promise.all([
      resolveSource(context, this.cluster),
      this.flux('ArtifactGenerator'),
      // These are needed later, and may as well be on their way.
      this.flux('Kustomization'),
      this.flux('HelmRelease'),
    ])
    const inputs = [...generators.values()].filter((it) => outputIdsOf(it).includes(named)).flatMap(inputIdsOf)
    if (inputs.length > 1) {
      const message = `${named} is generated from several sources: ${someOf(inputs, 5)}.`
      throw new UsageError('source-missing', message, 'Set `source` to the one that this repository feeds.')
    }
    const id = inputs[0] ?? named
    const source = (await this.flux(refOfId(id).kind as FluxKind)).get(id)
    if (source) return source
    throw new UsageError(
      'source-missing',
      `The source ${id} does not exist.`,
      'Check `source`, and that `kubeconfig` and `context` name the right cluster.',
    )
  }

  #list<T extends KubeObject>({ group = '', kind }: GroupKind, query: Query): Promise<T[] | 'unreadable'> {
    return this.#once(['list', group, kind, query], async () => {
      if (isSecret({ group, kind })) return 'unreadable'
      const resource = await this.cluster.resource(group, kind)
      if (!resource || isPathLike(query.namespace)) return []
      const objects = await this.cluster.list<T>(resource, query).catch(unreadableIfForbidden)
      // The items of a list don't say their API version.
      const apiVersion = apiVersionOf(resource)
      return objects === 'unreadable' ? objects : objects.map((object) => ({ apiVersion, ...object }))
    })
  }

  #once<T>(question: unknown[], ask: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question)
    if (!this.#answers.has(key)) this.#answers.set(key, ask())
    return this.#answers.get(key) as Promise<T>
  }
}
