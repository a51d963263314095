/** Asks the API server which kinds it serves, and under which paths. Every request for an object starts here. */
import type { V1APIGroup, V1APIResource } from '@kubernetes/client-node'
import { textOf } from '../repo/values.ts'
import { UsageError } from '../usage-error.ts'
import type { Answer } from './answer.ts'
import type { Client } from './client.ts'
import { ApiError, type Resource, UnreachableError } from './cluster.ts'

interface ServedVersion {
  name: string
  /** Known already, if discovery is aggregated. */
  resources?: Resource[]
}

/** client-node has no type for aggregated discovery. */
interface AggregatedGroup {
  metadata: { name: string }
  versions?: {
    version: string
    freshness?: string
    resources?: {
      resource: string
      scope: string
      responseKind?: { kind: string }
      subresources?: { subresource: string }[]
    }[]
  }[]
}

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join('')
  .concat('application/json')

/** Every cluster serves these, and most runs need no other core kind. */
const ALWAYS_SERVED = ['Event', 'ConfigMap', 'Secret', 'Pod'].map(
  (kind): Resource => ({
    group: '',
    version: 'v1',
    kind,
    plural: `${kind.toLowerCase()}s`,
    namespaced: true,
    ...(kind === 'Pod' && { hasStatus: true }),
  }),
)

/** These store no objects, and their servers are often down. */
const METRICS_GROUP = /(^|\.)metrics\.k8s\.io$/
/** For a group that is only being ruled out. */
const BRIEF_PATIENCE_MS = 2000

/** Which kinds the cluster serves: one request with aggregated discovery, and one more a group version without. */
export class Discovery {
  readonly #client: Client
  readonly #answers = new Map<string, Promise<Answer>>()
  readonly #indexes = new WeakMap<Answer, Map<string, ServedVersion[]>>()

  constructor(client: Client) {
    this.#client = client
  }

  forget(): void {
    this.#answers.clear()
  }

  resource(group: string, kind: string, version?: string): Promise<Resource | undefined> {
    return this.#served(group, version, (it) => it === kind)
  }

  resourceInAnyCase(group: string, kind: string, version?: string): Promise<Resource | undefined> {
    return this.#served(group, version, (it) => it.toLowerCase() === kind.toLowerCase())
  }

  async resourcesOfKind(kind: string): Promise<Resource[]> {
    const groups = await this.#groups()
    if (!groups) throw notKubernetes()
    const others = [...groups].filter(([group]) => !METRICS_GROUP.test(group))
    const found = await Promise.all([
      this.resource('', kind),
      ...others.map(([group, versions]) =>
        this.#find(group, versions, (it) => it === kind, BRIEF_PATIENCE_MS).catch(groupIsDown(group)),
      ),
    ])
    return found.filter((resource) => resource !== undefined)
  }

  async all(): Promise<Resource[]> {
    const groups: [string, ServedVersion[]][] = [['', [{ name: 'v1' }]], ...((await this.#groups()) ?? [])]
    const ofVersions = groups.flatMap(([group, versions]) =>
      versions.map(
        ({ name, resources }) =>
          resources ??
          this.#resourcesOf(group, name, BRIEF_PATIENCE_MS).catch((error) => {
            if (error instanceof UnreachableError) return []
            throw error
          }),
      ),
    )
    return (await Promise.all(ofVersions)).flat()
  }

  async version(): Promise<string | undefined> {
    return textOf((await this.#get('/version')).body?.gitVersion)
  }

  /** Rejects unless the server is a Kubernetes API server. */
  async confirmServer(): Promise<void> {
    if (!(await this.#groups())) await this.#resourcesOf('', 'v1')
  }

  async #served(group: string, version: string | undefined, isWanted: (kind: string) => boolean) {
    const known = group === '' && ALWAYS_SERVED.find(({ kind }) => isWanted(kind))
    return known || this.#find(group, await this.#versionsOf(group, version), isWanted)
  }

  async #find(
    group: string,
    versions: ServedVersion[],
    isWanted: (kind: string) => boolean,
    patienceMs?: number,
  ): Promise<Resource | undefined> {
    for (const version of versions) {
      const resources = version.resources ?? (await this.#resourcesOf(group, version.name, patienceMs))
      const found = resources.find(({ kind }) => isWanted(kind))
      if (found) return found
    }
    return undefined
  }

  /** `wanted` first, then in the server's order of preference. */
  async #versionsOf(group: string, wanted: string | undefined): Promise<ServedVersion[]> {
    if (group === '') return [{ name: 'v1' }]
    const groups = await this.#groups()
    const versions = groups ? (groups.get(group) ?? []) : await this.#versionsWithoutIndex(group, wanted)
    return versions.toSorted((a, b) => Number(b.name === wanted) - Number(a.name === wanted))
  }

  async #groups(): Promise<Map<string, ServedVersion[]> | undefined> {
    const answer = await this.#get('/apis', { accept: AGGREGATED })
    const { items, groups } = (answer.body ?? {}) as { items?: AggregatedGroup[]; groups?: V1APIGroup[] }
    if (!this.#indexes.has(answer)) {
      if (Array.isArray(groups)) this.#indexes.set(answer, new Map(groups.map((it) => [it.name, listedVersions(it)])))
      else if (Array.isArray(items))
        this.#indexes.set(answer, new Map(items.map((it) => [it.metadata.name, aggregatedVersions(it)])))
    }
    return this.#indexes.get(answer)
  }

  /** Some gateways pass only the paths of single groups. */
  async #versionsWithoutIndex(group: string, wanted = 'v1'): Promise<ServedVersion[]> {
    const { body } = await this.#get(`/apis/${group}`)
    if (Array.isArray(body?.versions)) return listedVersions(body as unknown as V1APIGroup)
    // Any web server can say 404. Only a Status says that a kind is not served.
    if (body?.kind !== 'Status') throw notKubernetes()
    return [{ name: wanted }]
  }

  async #resourcesOf(group: string, version: string, patienceMs?: number): Promise<Resource[]> {
    const { body, status } = await this.#get(group ? `/apis/${group}/${version}` : `/api/${version}`, { patienceMs })
    const listed = body?.resources as V1APIResource[] | undefined
    if (!Array.isArray(listed)) {
      if (group && (status === 404 || body?.kind === 'APIResourceList')) return []
      throw notKubernetes()
    }
    const names = new Set(listed.map(({ name }) => name))
    return listed
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced }) => ({
        group,
        version,
        kind,
        plural: name,
        namespaced,
        hasStatus: names.has(`${name}/status`) || undefined,
      }))
  }

  #get(path: string, options: { accept?: string; patienceMs?: number } = {}): Promise<Answer> {
    let answer = this.#answers.get(path)
    if (!answer) {
      const about = { verb: 'get', resource: path }
      answer = this.#client.call({ ...options, path, about, expected: [404], needsReadyServer: true })
      this.#answers.set(path, answer)
      answer.catch(() => this.#answers.delete(path))
    }
    return answer
  }
}

function listedVersions({ versions, preferredVersion }: V1APIGroup): ServedVersion[] {
  const names = [preferredVersion ?? [], versions ?? []].flat().map(({ version }) => version)
  return [...new Set(names)].map((name) => ({ name }))
}

function aggregatedVersions({ metadata: { name: group }, versions }: AggregatedGroup): ServedVersion[] {
  return (versions ?? []).map(({ version, freshness, resources }) => {
    // The server behind this version is down, and may serve anything.
    if (freshness === 'Stale' && !resources?.length) return { name: version }
    return {
      name: version,
      resources: (resources ?? []).map(({ resource, scope, responseKind, subresources }) => ({
        group,
        version,
        kind: responseKind?.kind ?? '',
        plural: resource,
        namespaced: scope === 'Namespaced',
        hasStatus: subresources?.some(({ subresource }) => subresource === 'status') || undefined,
      })),
    }
  })
}

/** The index of groups has answered, so it is one extension server that is down, and not the cluster. */
const groupIsDown = (group: string) => (error: unknown) => {
  if (!(error instanceof UnreachableError)) throw error
  const request = { verb: 'get', resource: `/apis/${group}` }
  throw new ApiError(`the API group ${group} is unavailable`, { status: 503, missingPermission: false, request })
}

const notKubernetes = () =>
  new UsageError(
    'not-an-api-server',
    "The kubeconfig's server does not answer discovery requests as a Kubernetes API server does.",
    "Check the server's URL, and its path if it is behind a gateway.",
  )
