/** Renders a HelmRelease on the base and after the change, as helm-controller would. */
import { type FluxObject, refOf } from '../../../flux/objects.ts'
import { withholdValues } from '../../../flux/withhold.ts'
import type { Place } from '../../../locate/place.ts'
import type { RegistryClient } from '../../../registry/client.ts'
import { at, listOf, type Mapping, type Path, valueAt } from '../../../repo/values.ts'
import { type Chart, chartsIn, textIn } from './chart.ts'
import { Fetcher } from './fetcher.ts'
import type { Capabilities } from './guesses.ts'
import type { ManifestOptions } from './manifests.ts'
import { oncePer } from './once.ts'
import type { Origin } from './origin.ts'
import { type Packaged, packageChart } from './packager.ts'
import { Helm, isVersion } from './program.ts'
import type { ReleaseRecipe } from './recipe.ts'
import { gistOf, markUnstable, Release } from './release.ts'
import { isRendered, Obstacle, type RenderFailure, type RenderResult, resultOf, type UnreadValue } from './result.ts'
import { selfContained } from './schema.ts'
import { pathsIn, schemaErrorsIn } from './schema-errors.ts'
import { type Edits, type Schemas, stageChart } from './stage.ts'
import { differingPaths, mergeMaps, startsWith } from './trees.ts'
import { suspectsIn } from './unread.ts'
import { placeOfValue, secretPathsOf } from './values.ts'

export * from './result.ts'

export interface RendererOptions extends ManifestOptions {
  client: RegistryClient
  capabilities(): Promise<Capabilities>
  /** They show whether helm-controller adds digests to the versions of charts. */
  liveReleases?(): Promise<FluxObject[]>
}

export interface Request {
  base?: ReleaseRecipe
  next: ReleaseRecipe
  /** The release with its status, if it is in the cluster. */
  live?: FluxObject
  /** The base is deployed and healthy, or there is no cluster to say otherwise. */
  running: boolean
}

export interface Renders {
  base?: RenderResult
  next: RenderResult
  unreadValues: UnreadValue[]
}

/** An entry of a release's `status.history`. */
interface Snapshot {
  name?: string
  namespace?: string
  version?: number
  status?: string
  chartName?: string
  chartVersion?: string
  ociDigest?: string
}

const MAX_SCHEMA_MIB = 10
/** Each costs a run of helm. */
const MAX_CONFIRMATIONS = 8
const PRESERVED = "it keeps the values of its last release (`preserveValues`), which can't be read from here"

const historyOf = (release?: FluxObject) => listOf(release?.status?.history) as Snapshot[]
const metadataOf = (version = '') => version.split('+')[1]

export class Renderer {
  readonly #options: RendererOptions
  readonly #helm: Helm
  readonly #fetcher: Fetcher

  constructor(options: RendererOptions) {
    this.#options = options
    this.#helm = new Helm(options.scratch, options.signal)
    this.#fetcher = new Fetcher(options.client, this.#helm)
  }

  async render(request: Request): Promise<Renders> {
    const [before, after] = await Promise.all([
      request.base && this.#prepare(request, request.base, 'base').catch(resultOf),
      this.#prepare(request, request.next, 'next').catch(resultOf),
    ])
    const [base, next] = await Promise.all([
      before instanceof Release ? before.render('base') : before,
      after instanceof Release ? after.render('next') : after,
    ])
    const told = (result: RenderResult, recipe: ReleaseRecipe) =>
      'failure' in result ? { failure: explained(result.failure, recipe, request.base) } : result
    const renders = {
      base: base && request.base && told(base, request.base),
      next: told(next, request.next),
      unreadValues: [],
    }

    if (
      request.running &&
      base &&
      'failure' in base &&
      'failure' in next &&
      isSameFailure(base.failure, next.failure, request)
    ) {
      const skipped =
        next.failure.code === 'chart-missing'
          ? "the chart that it runs can't be found from here either"
          : 'it fails here in the same way on the base, which is running'
      return { ...renders, next: { skipped } }
    }
    if (!(after instanceof Release) || !isRendered(next)) return renders
    // A field that held a Secret's value on the base is hidden on both sides.
    for (const [id, paths] of isRendered(base) ? base.unstable : []) markUnstable(next, id, paths)
    return {
      ...renders,
      unreadValues: await unreadValuesOf(request, before instanceof Release ? before : undefined, after),
    }
  }

  async #prepare(request: Request, recipe: ReleaseRecipe, role: 'base' | 'next'): Promise<Release> {
    const { base, next, live, running } = request
    const { values } = recipe
    if (!('kind' in recipe.origin)) throw new Obstacle(recipe.origin)
    if (!('merged' in values)) throw new Obstacle(values)
    const history = historyOf(live)
    const deployed = history.find(({ status = 'deployed' }) => status === 'deployed' || status === 'superseded')
    const chosen = role === 'next' && base && keepsChart(base, next) ? base : recipe
    const pin = role === 'base' ? deployed : undefined
    const origin = pinned(chosen.origin as Origin, pin)
    const [packaged, capabilities] = await Promise.all([
      this.#package(
        origin === chosen.origin
          ? chosen.chartKey
          : JSON.stringify([chosen.chartKey, pin?.chartVersion, pin?.ociDigest]),
        origin,
      ),
      this.#options.capabilities(),
    ])
    const { chart } = packaged

    // A release that changes its name or its place is uninstalled first. So is one whose chart has another name.
    const isInstalled = history.length > 0 ? deployed !== undefined : base !== undefined && running
    const isMoved =
      base && (['releaseName', 'namespace', 'storageNamespace'] as const).some((it) => base[it] !== next[it])
    const isRenamed =
      role === 'next' &&
      (deployed?.chartName ?? chart.name) !== chart.name &&
      at(next.release.spec, 'upgrade', 'chartNameChangeStrategy') !== 'InPlaceUpdate'
    const action = isInstalled && !isMoved && !isRenamed ? 'upgrade' : 'install'
    const upgraded = action === 'upgrade' ? (history[0]?.version ?? 2) + 1 : 1
    const revision = role === 'next' ? upgraded : isInstalled ? (deployed?.version ?? 2) : 1

    const preserves = action === 'upgrade' && at(recipe.release.spec, 'upgrade', 'preserveValues') === true
    const earlier = preserves && base && 'merged' in base.values ? base.values.merged : {}
    const { schemas, unchecked } = await this.#schemasOf(chart)
    const input = {
      recipe,
      values: { ...values, merged: mergeMaps(earlier, values.merged) },
      chart,
      version: await this.#versionOf(packaged, origin, deployed, role === 'base' || chosen.chartKey === base?.chartKey),
      revision,
      action,
      capabilities,
      anyValueUnknown: preserves
        ? PRESERVED
        : values.unreadable[0] && `it takes values from ${values.unreadable[0]}, which can't be read from here`,
      unchecked,
    } as const
    const stage = (edits: Edits) => this.#stagesOf(chart)(JSON.stringify(edits), schemas, edits)
    return new Release(input, { ...this.#options, helm: this.#helm, stage })
  }

  readonly #package = oncePer((_key: string, origin: Origin) => packageChart(origin, this.#fetcher))

  readonly #stagesOf = oncePer((chart: Chart) =>
    oncePer((_key: string, schemas: Schemas, edits: Edits) => stageChart(this.#options.scratch, chart, schemas, edits)),
  )

  readonly #schemasOf = oncePer(async (root: Chart) => {
    const schemas: Schemas = new Map()
    let unchecked: string | undefined
    for (const chart of chartsIn(root).filter(({ files }) => files.has('values.schema.json'))) {
      const schema = await selfContained(textIn(chart, 'values.schema.json'), (url) =>
        this.#fetcher.download(url, MAX_SCHEMA_MIB),
      )
      if (schema === undefined) unchecked = "its chart's schema refers to one that can't be fetched from here"
      else schemas.set(chart, schema)
    }
    return { schemas, unchecked }
  })

  /** Flux adds a digest, a revision or the HelmChart's generation to a version. The last two can only be guessed. */
  async #versionOf(
    { chart, digest }: Packaged,
    origin: Origin,
    deployed: Snapshot | undefined,
    isDeployed: boolean,
  ): Promise<string> {
    const everyRevision = origin.kind === 'files' && origin.chart.everyRevision
    const guessed = [everyRevision && '0'.repeat(12), origin.valuesFiles.length > 0 && '1'].filter(Boolean).join('.')
    const added = digest
      ? (await this.#tracksDigests()) && digest.slice('sha256:'.length).slice(0, 12)
      : guessed && ((isDeployed && metadataOf(deployed?.chartVersion)) || guessed)
    return added ? `${chart.version.replace(/^v|\+.*/g, '')}+${added}` : chart.version
  }

  async #tracksDigests(): Promise<boolean> {
    const snapshots = (await this.#options.liveReleases?.())?.flatMap((it) => historyOf(it)[0] ?? []) ?? []
    const fromOci = snapshots.filter(({ ociDigest }) => ociDigest)
    return (
      fromOci.length === 0 ||
      fromOci.some(({ ociDigest, chartVersion }) => ociDigest?.includes(`:${metadataOf(chartVersion)}`))
    )
  }
}

/** A range, or a tag that may have moved, stands on the base for what the cluster runs. */
function pinned(origin: Origin, deployed?: Snapshot): Origin {
  const { chartVersion, chartName, ociDigest } = deployed ?? {}
  if (
    origin.kind === 'HelmRepository' &&
    chartVersion &&
    !isVersion(origin.version) &&
    origin.name.endsWith(chartName ?? '')
  ) {
    return { ...origin, version: origin.valuesFiles.length > 0 ? chartVersion.replace(/\+.*/, '') : chartVersion }
  }
  const isFloating =
    origin.kind === 'OCIRepository' && !origin.ref.digest && (origin.ref.semver || !isVersion(origin.ref.tag ?? ''))
  return isFloating && ociDigest ? { ...origin, ref: { digest: ociDigest } } : origin
}

/** source-controller packages a chart again only for a new version, or when the HelmChart's spec changes. */
function keepsChart(base: ReleaseRecipe, next: ReleaseRecipe): boolean {
  const facts = ({ origin }: ReleaseRecipe) => {
    if (!('kind' in origin) || origin.kind !== 'files' || origin.chart.everyRevision || origin.chart.missing)
      return undefined
    const { path, name, version } = origin.chart
    return version && JSON.stringify([path, name, version, origin.valuesFiles])
  }
  return facts(base) !== undefined && facts(base) === facts(next)
}

/** If a repository lacks the version that is running too, then it is not the one that the cluster sees. */
function isSameFailure(before: RenderFailure, after: RenderFailure, { base, next }: Request): boolean {
  const [a, b] = [base, next].map(
    (it) => it && 'repository' in it.origin && `${it.origin.repository.url} ${it.chart.name}`,
  )
  const isUnseen = a && a === b && [before, after].every(({ cause }) => cause === 'source-not-found')
  return isUnseen || gistOf(before) === gistOf(after)
}

const mergedOf = (recipe?: ReleaseRecipe): Mapping | undefined =>
  recipe && 'merged' in recipe.values ? recipe.values.merged : undefined

/** Adds the places that may be to blame, and withholds what a Secret in the repository may have put in the message. */
function explained(failure: RenderFailure, recipe: ReleaseRecipe, base?: ReleaseRecipe): RenderFailure {
  const { release, origin, values } = recipe
  const object = refOf(release)
  const chart = 'kind' in origin && recipe.chartKey !== base?.chartKey ? origin.places : []
  if (failure.code === 'chart-missing' || !('merged' in values))
    return { ...failure, places: [...failure.places, ...chart, { object }] }

  const changed = differingPaths(mergedOf(base) ?? {}, values.merged)
  const named = pathsIn(schemaErrorsIn(failure.message)).filter((path) => changed.some((it) => startsWith(path, it)))
  const mentioned = changed.filter((path) => failure.message.includes(String(path.at(-1))))
  const placesOf = (paths: Path[]): Place[] => paths.map((path) => placeOfValue(release, values, path))
  const isInGit = recipe.chart.inRepository !== undefined
  const places = [
    ...placesOf(named),
    ...(isInGit ? [] : chart),
    ...failure.places,
    ...placesOf([...mentioned, ...changed]),
    ...chart,
    { object },
  ]
  return {
    ...failure,
    places,
    message: secretPathsOf(values).length > 0 ? withholdValues(failure.message) : failure.message,
  }
}

/** The values that the change adds and the chart never reads, and those that the new chart stops reading. */
async function unreadValuesOf(
  { base, next, live }: Request,
  before: Release | undefined,
  after: Release,
): Promise<UnreadValue[]> {
  const { values, chart } = after.input
  const inline = at(live?.spec, 'values')
  // Without the base, only `spec.values` can be compared.
  const earlier = mergedOf(base) ?? (live && !base && values.entries.length === 0 ? inline : live && values.merged)
  const isAdded = (path: Path) => valueAt(earlier, path) === undefined
  const suspects = suspectsIn(values.merged, chart)
  if (suspects.length === 0) return []
  const unreadBefore = before && suspectsIn(before.input.values.merged, before.input.chart)
  const isDropped = (path: Path) =>
    before?.input.chart !== chart && unreadBefore?.every((it) => !startsWith(path, it.path))
  const secrets = secretPathsOf(values)
  const due = suspects.filter(
    ({ path }) => (isAdded(path) || isDropped(path)) && !secrets.some((it) => startsWith(it, path)),
  )

  let runs = 0
  const confirmed = await Promise.all(
    due.map(async ({ path, isCertain }) => {
      if (isCertain) return true
      if (++runs > MAX_CONFIRMATIONS || !(await after.ignores(path))) return false
      // A value that made no difference before either is nothing new.
      return isAdded(path) || !(await before?.ignores(path))
    }),
  )
  const chartPlaces = 'kind' in next.origin ? next.origin.places : []
  return due
    .filter((_suspect, index) => confirmed[index])
    .map(({ path, nearest }) => {
      const dropped = !isAdded(path)
      return {
        path,
        nearest,
        dropped,
        places: [placeOfValue(next.release, values, path), ...(dropped ? chartPlaces : [])],
      }
    })
}
