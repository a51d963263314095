/** Fetches charts from chart repositories and OCI registries, as source-controller does, and each thing once. */

import { createHash } from 'node:crypto'
import { parseObject } from '../../../kube/answer.ts'
import { oncePer } from '../../../once.ts'
import type { RegistryClient } from '../../../registry/client.ts'
import type { NoResponse, Response } from '../../../registry/http.ts'
import { at, listOf, textOf, textsOf } from '../../../repo/values.ts'
import { matching } from '../../go-regexp.ts'
import { type Chart, MAX_ARCHIVE_MIB, unpackChart } from './chart.ts'
import { loginFor } from './logins.ts'
import type { Origin, Repository } from './origin.ts'
import { type Helm, isVersion } from './program.ts'
import { failed, missing, skipped } from './result.ts'
import { parseStrings } from './yaml.ts'

const MAX_INDEX_MIB = 50
const MAX_TAG_PAGES = 100
const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip'
const MANIFESTS = 'application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json'
const OCI_URL = /^oci:\/\/([\w.-]+(?::\d+)?|\[[\da-f:]+\](?::\d+)?)((?:\/\w[\w.-]*)+)\/*$/i
const REFERENCE = /^(\w[\w.-]{0,127}|\w+:[\da-f]+)$/

/** A chart from an OCI registry, with the digest of its manifest. */
interface Pulled {
  chart: Chart
  digest: string
}

const unreachable = (reason: string) => skipped(`its chart can't be fetched from here: ${reason}`)
const digestOf = (body: Buffer) => `sha256:${createHash('sha256').update(body).digest('hex')}`
/** A tag can't hold a plus sign, so Helm writes an underscore. */
const tagOfVersion = (version: string) => version.replaceAll('+', '_')
const versionOfTag = (tag: string) => tag.replaceAll('_', '+')

/** As `oncePer`, for all the arguments together. */
function oncePerCall<Args extends unknown[], Result>(work: (...args: Args) => Result): (...args: Args) => Result {
  const once = oncePer((_key: string, args: Args) => work(...args))
  return (...args) => once(JSON.stringify(args), args)
}

function requireOk(response: Response | NoResponse, maxMib: number): Response {
  if ('refused' in response)
    throw unreachable(response.tooLarge ? `a file of it has over ${maxMib} MiB` : response.refused)
  if (response.status !== 200) throw unreachable(`${response.url.host} answers with HTTP ${response.status}`)
  return response
}

/** An index may list thousands of charts. Where Helm wrote it, only one chart's lines need to be parsed. */
function entriesIn(index: string, name: string): unknown[] {
  const start = index.indexOf(`\n  ${name}:\n  - `)
  const length = index.slice(start + 1).search(/\n(?:[^\s#]| {2}[^\s#-])|$/)
  const own = start >= 0 && at(parseStrings(index.slice(start, start + length + 2)), name)
  if (own) return listOf(own)
  const whole = parseStrings(index)
  if (at(whole, 'apiVersion') === undefined) throw unreachable('what its repository serves is not an index of charts')
  return listOf(at(whole, 'entries', name))
}

export class Fetcher {
  readonly #client: RegistryClient
  readonly #helm: Helm

  constructor(client: RegistryClient, helm: Helm) {
    this.#client = client
    this.#helm = helm
  }

  /** `repository` is the URL that the runner may have a login for. */
  readonly download = oncePer(async (href: string, maxMib: number, repository?: string): Promise<Buffer> => {
    const url = URL.canParse(href) ? new URL(href) : undefined
    if (!url || !/^https?:$/.test(url.protocol)) throw unreachable('its address is neither HTTP nor OCI')
    const login = repository && loginFor(repository, url)
    return requireOk(await this.#client.http.get(url, { ...login, maxBytes: maxMib * 2 ** 20 }), maxMib).body
  })

  async fromHelmRepository(repository: Repository, name: string, range: string): Promise<Chart> {
    const base = repository.url.replace(/\/*(?=\?|$)/, '/')
    if (base.startsWith('oci://')) {
      const artifact = { ...repository, url: base + name }
      const tag = isVersion(range) ? tagOfVersion(range) : await this.#highestTag(artifact, range)
      return (await this.#pull(artifact, tag, CHART_LAYER)).chart
    }
    if (!URL.canParse(base)) throw unreachable("its repository's address is not a URL")
    // As Helm does, this keeps the query of the repository's URL, which may hold a token.
    const resolve = (path: string) =>
      URL.canParse(path) || !URL.canParse(path, base) ? path : new URL(path + new URL(base).search, base).href
    const entries = await this.#entries(resolve('index.yaml'), repository.url, name)
    const where = `${new URL(base).origin}${new URL(base).pathname}`
    if (entries.size === 0 && repository.hasLogin) throw unreachable(`${where} may list it only to the cluster's login`)
    if (entries.size === 0) throw missing(`The repository ${where} has no chart named ${name}.`)
    const version = entries.has(range) ? range : await this.highest([...entries.keys()], range)
    if (!version) throw missing(`The repository ${where} has no version of ${name} that matches ${range}.`)
    const href = resolve(entries.get(version) ?? '')
    if (!href.startsWith('oci://')) return this.#unpack(await this.download(href, MAX_ARCHIVE_MIB, repository.url))
    const [, url = href, tag = version] = /^(.*):([^:/]+)$/.exec(href) ?? []
    return (await this.#pull({ ...repository, url }, tagOfVersion(tag), CHART_LAYER)).chart
  }

  async fromOciRepository({ repository, ref, mediaType }: Origin & { kind: 'OCIRepository' }): Promise<Pulled> {
    const { digest, semver, semverFilter, tag = 'latest' } = ref
    const reference = digest ?? (semver ? await this.#highestTag(repository, semver, semverFilter) : tag)
    const pulled = await this.#pull(repository, reference, mediaType)
    const [tagged, actual] = [versionOfTag(reference), pulled.chart.version].map((it) => it.replace(/^v|\+.*/g, ''))
    if (isVersion(versionOfTag(reference)) && isVersion(pulled.chart.version) && tagged !== actual) {
      throw failed(`The tag ${reference} does not match the chart's version, ${pulled.chart.version}.`)
    }
    return pulled
  }

  /** The highest of these versions that meets a range. */
  readonly highest = oncePerCall((versions: string[], range: string) => this.#helm.highest(versions, range))

  readonly #unpack = oncePer((archive: Buffer) => unpackChart(archive))

  /** The address of each version of a chart in an index. If a version is listed twice, the first entry counts. */
  readonly #entries = oncePerCall(async (index: string, repository: string, name: string) => {
    const entries = entriesIn(String(await this.download(index, MAX_INDEX_MIB, repository)), name)
    return new Map(entries.toReversed().map((it) => [textOf(at(it, 'version')) ?? '', textsOf(at(it, 'urls'))[0]]))
  })

  async #highestTag(repository: Repository, range: string, filter = ''): Promise<string> {
    const tags: string[] = []
    for (let page = 0, query: string | undefined = ''; query !== undefined; page++) {
      if (page === MAX_TAG_PAGES) throw unreachable('its repository has too many tags')
      const { body, headers } = await this.#ask(
        repository,
        `tags/list${query}`,
        `The repository ${repository.url} does not exist.`,
      )
      tags.push(...textsOf(parseObject(String(body))?.tags))
      query = /<[^?>]*(\?[^>]*)>;\s*rel="?next/.exec(String(headers.link))?.[1]
    }
    const filtered = matching(tags, filter)
    if (!filtered) throw unreachable("its semverFilter can't be applied here")
    const version = await this.highest(filtered.map(versionOfTag), range)
    if (!version) throw missing(`The repository ${repository.url} has no tag that matches ${range}.`)
    return tagOfVersion(version)
  }

  async #pull(repository: Repository, reference: string, mediaType?: string): Promise<Pulled> {
    const absent = `The repository ${repository.url} has no ${reference.includes(':') ? 'digest' : 'tag'} ${reference}.`
    if (!REFERENCE.test(reference)) throw missing(absent)
    const { body } = await this.#ask(repository, `manifests/${reference}`, absent)
    const layers = listOf(parseObject(String(body))?.layers)
    if (layers.length === 0) throw unreachable('what its registry serves is not an artifact with layers')
    const layer = layers.find((it) => !mediaType || at(it, 'mediaType') === mediaType)
    if (!layer) throw missing(`${repository.url}:${reference} has no layer of the type ${mediaType}.`)
    const digest = String(at(layer, 'digest'))
    const blob = REFERENCE.test(digest) && (await this.#ask(repository, `blobs/${digest}`)).body
    if (!blob || digestOf(blob) !== digest) throw unreachable('what its registry serves does not match its digest')
    return { chart: await this.#unpack(blob), digest: digestOf(body) }
  }

  /** `absent` is the failure's message if the registry says that it has no such thing. */
  async #ask({ url, insecure, hasLogin }: Repository, path: string, absent?: string): Promise<Response> {
    const [, host, name] = OCI_URL.exec(url) ?? []
    if (!host || !name || !URL.canParse(`https://${host}`))
      throw unreachable("its repository's address is not an OCI URL")
    const response = await this.#get(host, name.slice(1), path, Boolean(insecure))
    if ('status' in response && response.status === 404 && absent) {
      // A proxy or a web server says 404 without a registry's code. A registry may hide a repository from strangers.
      const code = at(listOf(parseObject(String(response.body))?.errors)[0], 'code')
      if (code === 'MANIFEST_UNKNOWN' || (code && !hasLogin)) throw missing(absent)
    }
    return requireOk(response, MAX_ARCHIVE_MIB)
  }

  readonly #get = oncePerCall((host: string, name: string, path: string, insecure: boolean) =>
    this.#client.get(host, name, path, {
      accept: path.startsWith('manifests/') ? MANIFESTS : undefined,
      maxBytes: MAX_ARCHIVE_MIB * 2 ** 20,
      insecure,
    }),
  )
}
