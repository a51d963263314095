/** Asks a registry whether it has an image, and for which platforms. */
import { parseObject } from '../kube/answer.ts'
import { at, listOf, type Mapping, textOf } from '../repo/values.ts'
import type { RegistryClient } from './client.ts'
import type { ImageName } from './image-name.ts'

export interface Platform {
  os: string
  architecture: string
}

export type ImageLookup =
  | { state: 'found'; manifest: Mapping }
  | { state: 'missing' }
  /** `reason` is a clause that names the host. */
  | { state: 'unknown'; reason: string }

const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
]
/** The size of manifest that registries and containerd stop at. */
const MAX_BYTES = 4 * 2 ** 20
/** The last is Harbor's. A 404 without one of these may come from a proxy in front of the registry. */
const NOT_FOUND = ['MANIFEST_UNKNOWN', 'NAME_UNKNOWN', 'NOT_FOUND']

export async function lookUpImage(client: RegistryClient, name: ImageName): Promise<ImageLookup> {
  const { host, repository, reference } = name
  const options = { accept: MANIFEST_TYPES.join(', '), maxBytes: MAX_BYTES }
  const response = await client.get(host, repository, `manifests/${reference}`, options)
  if ('refused' in response) return { state: 'unknown', reason: response.refused }
  const { status } = response
  const body = parseObject(response.body.toString())
  if (status === 200 && body?.schemaVersion) return { state: 'found', manifest: body }
  const isNotFound = listOf(body?.errors).some((error) => NOT_FOUND.includes(textOf(at(error, 'code')) ?? ''))
  if (status === 404 && isNotFound) return { state: 'missing' }
  return { state: 'unknown', reason: `${host} ${meaningOf(status)} (HTTP ${status})` }
}

function meaningOf(status: number): string {
  if (status === 401 || status === 403) return 'refuses the runner, which may need `docker login`'
  if (status === 429) return 'limits the rate of requests'
  return status >= 500 ? 'is failing' : 'did not answer as a registry does'
}

function platformIn(value: unknown): Platform | undefined {
  const [os, architecture] = ['os', 'architecture'].map((key) => textOf(at(value, key)))
  return os && architecture ? { os, architecture } : undefined
}

/** The platforms that an image is built for. The result is undefined if the image does not say, or we can't read it. */
export async function platformsOf(
  client: RegistryClient,
  { host, repository }: ImageName,
  manifest: Mapping,
): Promise<Platform[] | undefined> {
  if (Array.isArray(manifest.manifests)) {
    const platforms = manifest.manifests.map((entry) => platformIn(at(entry, 'platform')))
    // Attestations are listed as builds for the platform unknown/unknown.
    return platforms.every((it) => it !== undefined) ? platforms.filter(({ os }) => os !== 'unknown') : undefined
  }
  const digest = textOf(at(manifest, 'config', 'digest')) ?? ''
  if (!/^\w+:\w+$/.test(digest)) return undefined
  const response = await client.get(host, repository, `blobs/${digest}`, { maxBytes: MAX_BYTES })
  const platform = 'body' in response && platformIn(parseObject(response.body.toString()))
  return platform ? [platform] : undefined
}
