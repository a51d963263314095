/** What the cluster has now. Each thing is read once, and a Secret never. */
import type { ObjectRef } from '../findings.ts'
import { inventoryId } from '../flux/inventory.ts'
import { FLUX_GROUPS, type FluxKind, type FluxObject, objectId } from '../flux/objects.ts'
import { type Cluster, isForbidden, type KubeObject, type Query, type Resource } from '../kube/cluster.ts'
import { at, listOf, stringsIn } from '../repo/values.ts'
import type { BuiltObject } from './build/output.ts'

export const FIELD_MANAGER = 'kustomize-controller'
export const READS_AT_ONCE = 16

type Kind = Pick<ObjectRef, 'group' | 'kind'> & { version?: string }

export const isOfKind = (ref: Kind, group: string, kind: string): boolean => ref.group === group && ref.kind === kind
export const isSecret = (ref: Kind): boolean => isOfKind(ref, '', 'Secret')
export const isNamespace = (ref: Kind): boolean => isOfKind(ref, '', 'Namespace')
export const isDefinition = (ref: Kind): boolean => isOfKind(ref, 'apiextensions.k8s.io', 'CustomResourceDefinition')
export const isFlux = (ref: Kind, kind: FluxKind): boolean => isOfKind(ref, FLUX_GROUPS[kind], kind)

function ifForbidden(error: unknown): 'unreadable' {
  if (isForbidden(error)) return 'unreadable'
  throw error
}

export class Live {
  readonly cluster: Cluster
  readonly #answers = new Map<string, Promise<unknown>>()

  constructor(cluster: Cluster) {
    this.cluster = cluster
  }

  resource({ group = '', kind, version }: Kind): Promise<Resource | undefined> {
    return this.#once(['resource', group, kind, version], () => this.cluster.resource(group, kind, version))
  }

  /** Every object of a Flux kind, by id. Being forbidden to list them is an error. */
  flux(kind: FluxKind): Promise<Map<string, FluxObject>> {
    return this.#once(['flux', kind], async () => {
      const resource = await this.resource({ group: FLUX_GROUPS[kind], kind })
      const objects = resource ? await this.cluster.list<FluxObject>(resource) : []
      return new Map(objects.map((object) => [objectId(object), object]))
    })
  }

  /** The whole object, with its managed fields. */
  get(ref: ObjectRef, version?: string): Promise<BuiltObject | 'unreadable' | undefined> {
    return this.#once(['get', inventoryId(ref), version], async () => {
      if (isSecret(ref)) return 'unreadable'
      const resource = await this.resource({ ...ref, version })
      // No object has such a name, and it would be a step in the request's path.
      if (
        !resource ||
        (resource.namespaced && !ref.namespace) ||
        [ref.name, ref.namespace].some((step) => /^\.\.?$|[/%]/.test(step ?? ''))
      )
        return undefined
      return this.cluster.get<BuiltObject>(resource, ref, { managedFields: 'fields' }).catch(ifForbidden)
    })
  }

  /** The metadata of the objects of a kind, as far as we may see them. */
  list(kind: Kind, query: Query = {}): Promise<KubeObject[]> {
    return this.#once(['list', kind.group, kind.kind, query], async () => {
      const resource = isSecret(kind) ? undefined : await this.resource(kind)
      const found = resource && (await this.cluster.list(resource, { ...query, metadataOnly: true }).catch(ifForbidden))
      return Array.isArray(found) ? found : []
    })
  }

  /** Whether an unset variable fails a build: by the controller's feature gate, and from Flux 2.9 by default. */
  async substitutesStrictly(): Promise<boolean> {
    const controller = await this.get({
      group: 'apps',
      kind: 'Deployment',
      namespace: 'flux-system',
      name: FIELD_MANAGER,
    })
    const gate = /StrictPostBuildSubstitutions=(\w+)/.exec(stringsIn(at(controller, 'spec')).join())?.[1]
    if (gate) return gate === 'true'
    const name = `kustomizations.${FLUX_GROUPS.Kustomization}`
    const definition = await this.get({ group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition', name })
    // The field `ignore` came with the same release.
    const fields = ['schema', 'openAPIV3Schema', 'properties', 'spec', 'properties', 'ignore']
    return listOf(at(definition, 'spec', 'versions')).some((version) => at(version, ...fields))
  }

  #once<T>(question: unknown[], ask: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question)
    if (!this.#answers.has(key)) this.#answers.set(key, ask())
    return this.#answers.get(key) as Promise<T>
  }
}
