/** Asks the registries about each image that a change introduces. */
import type { RunContext } from '../../context.ts'
import type { ObjectRef } from '../../findings.ts'
import { mapAtMost } from '../../lists.ts'
import { RegistryClient } from '../../registry/client.ts'
import { type ImageName, parseImageName } from '../../registry/image-name.ts'
import { type ImageLookup, lookUpImage, type Platform, platformsOf } from '../../registry/manifest.ts'
import type { ClusterNode } from '../../workloads/objects.ts'
import { type ImageUse, imagesOf, podTemplateOf } from '../../workloads/references.ts'
import { mayRunOn } from '../../workloads/scheduling.ts'
import type { BuiltObject } from '../build/output.ts'
import { hasStandIn, withVariables } from '../build/stand-ins.ts'
import {
  isCustom,
  listAll,
  POD_KINDS,
  problemAt,
  versionBefore,
  type WorkloadProblem,
} from '../compare/workload-changes.ts'
import type { ChangedObject, ChangeSet } from '../view.ts'

type Details =
  | { code: 'image-invalid' }
  | { code: 'image-missing'; host: string }
  | { code: 'image-platform-missing'; built: string[]; needed: string[] }

export type ImageProblem = WorkloadProblem & { image: string; container: string } & Details

export interface UncheckedImage {
  object: ObjectRef
  applier: string
  image: string
  /** A clause in lower case. */
  reason: string
}

const LOOKUPS_AT_ONCE = 8
/** How many of a repository's running images are asked for, to learn whether the cluster pulls from this registry. */
const RUNNING_IMAGES_ASKED = 5
/** containerd also takes the 32-bit build for a 64-bit node. */
const ALSO_RUNS = new Map([
  ['amd64', '386'],
  ['arm64', 'arm'],
])

const repositoryOf = ({ host, repository }: ImageName) => `${host}/${repository}`
const fullNameOf = (name: ImageName) => `${repositoryOf(name)} ${name.reference}`
const namesIn = (objects: BuiltObject[]) =>
  objects.flatMap(imagesOf).flatMap(({ image }) => (hasStandIn(image) ? [] : (parseImageName(image) ?? [])))
const platformNames = (platforms: Platform[]) =>
  [...new Set(platforms.map((it) => `${it.os}/${it.architecture}`))].sort()

export async function checkImages(
  change: ChangeSet,
  context: RunContext,
): Promise<{ problems: ImageProblem[]; unchecked: UncheckedImage[] }> {
  const workloads = change.changed.filter(({ after }) => !after || podTemplateOf(after))
  const before = (await Promise.all(workloads.map((it) => versionBefore(it, change.now)))).flatMap((it) => it ?? [])
  const known = new Set(before.flatMap(imagesOf).map(({ image }) => image))
  const introduced = workloads.flatMap((workload) =>
    (workload.after ? imagesOf(workload.after) : [])
      // Under `Never` the image is on the node already. Istio puts its own image in place of `auto`.
      .filter(({ image, pullPolicy }) => !known.has(image) && pullPolicy !== 'Never' && image !== 'auto')
      .map((use) => ({ workload, use })),
  )
  const images = new Images(change, before, new RegistryClient(context))
  const problems: ImageProblem[] = []
  const unchecked: UncheckedImage[] = []
  const verdicts = await mapAtMost(LOOKUPS_AT_ONCE, introduced, ({ workload, use }) => images.judge(workload, use))
  for (const [index, { workload, use }] of introduced.entries()) {
    const verdict = verdicts[index]
    const { ref, applier } = workload
    const image = withVariables(use.image)
    if (typeof verdict === 'string') unchecked.push({ object: ref, applier, image, reason: verdict })
    // An operator may put a custom resource's template to any use.
    else if (verdict)
      problems.push({
        ...problemAt(workload, use.field),
        ...verdict,
        image,
        container: use.container,
        warning: isCustom(ref),
      })
  }
  return { problems, unchecked }
}

class Images {
  readonly #change: ChangeSet
  /** The changed workloads, as they were. */
  readonly #before: BuiltObject[]
  readonly #client: RegistryClient
  readonly #lookups = new Map<string, Promise<ImageLookup>>()
  readonly #platforms = new Map<string, Promise<Platform[] | undefined>>()
  #running?: Promise<ImageName[]>

  constructor(change: ChangeSet, before: BuiltObject[], client: RegistryClient) {
    this.#change = change
    this.#before = before
    this.#client = client
  }

  /** Gives what is wrong with an image, or why we can't tell, or nothing. */
  async judge({ after }: ChangedObject, { image }: ImageUse): Promise<Details | string | undefined> {
    if (hasStandIn(image)) return 'its name depends on a value that is not known here'
    const name = parseImageName(image)
    if (!name) return { code: 'image-invalid' }
    const lookup = await this.#lookUp(name)
    if (lookup.state === 'unknown') return lookup.reason
    if (lookup.state === 'found') return after && this.#judgePlatforms(after, name, lookup)

    const running = (await this.#runningImages()).filter((it) => repositoryOf(it) === repositoryOf(name))
    if (running.some(({ reference }) => reference === name.reference))
      return `${name.host} does not have it, but it is in the cluster already`
    const lookups = await Promise.all(running.slice(0, RUNNING_IMAGES_ASKED).map((it) => this.#lookUp(it)))
    if (running.length === 0 || lookups.some(({ state }) => state === 'found'))
      return { code: 'image-missing', host: name.host }
    return `${name.host} shows neither it nor the image that runs now, so the cluster may pull through a mirror`
  }

  async #judgePlatforms(workload: BuiltObject, name: ImageName, { manifest }: ImageLookup & { state: 'found' }) {
    const template = podTemplateOf(workload)?.template ?? {}
    const nodes = (await this.#change.now.list({ group: '', kind: 'Node' })) as ClusterNode[] | 'unreadable'
    if (nodes === 'unreadable') return 'it exists, but the account may not list Nodes to compare their platforms'
    const candidates = nodes.filter((node) => mayRunOn(template, node)).map(platformOf)
    if (candidates.length === 0 || !candidates.every((it) => it !== undefined)) return undefined
    const key = fullNameOf(name)
    if (!this.#platforms.has(key)) this.#platforms.set(key, platformsOf(this.#client, name, manifest))
    const built = await this.#platforms.get(key)
    if (!built) return 'it exists, but its platforms could not be read'
    const runs = ({ os, architecture }: Platform) =>
      built.some((it) => it.os === os && [architecture, ALSO_RUNS.get(architecture)].includes(it.architecture))
    const lacking = candidates.filter((node) => !runs(node))
    // One node is enough, except for a DaemonSet, which has a pod on each.
    if (lacking.length < (workload.kind === 'DaemonSet' ? 1 : candidates.length)) return undefined
    return { code: 'image-platform-missing' as const, built: platformNames(built), needed: platformNames(lacking) }
  }

  #lookUp(name: ImageName): Promise<ImageLookup> {
    const lookup = this.#lookups.get(fullNameOf(name)) ?? lookUpImage(this.#client, name)
    this.#lookups.set(fullNameOf(name), lookup)
    return lookup
  }

  /** Each image of the base and the cluster, those of the changed workloads first. */
  #runningImages(): Promise<ImageName[]> {
    this.#running ??= listAll(this.#change.now, POD_KINDS).then((live) => [
      ...new Map(namesIn([...this.#before, ...live]).map((name) => [fullNameOf(name), name])).values(),
    ])
    return this.#running
  }
}

function platformOf({ metadata: { labels }, status }: ClusterNode): Platform | undefined {
  const os = labels?.['kubernetes.io/os'] || status?.nodeInfo?.operatingSystem
  const architecture = labels?.['kubernetes.io/arch'] || status?.nodeInfo?.architecture
  return os && architecture ? { os, architecture } : undefined
}
