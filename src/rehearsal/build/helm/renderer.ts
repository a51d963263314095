/**
 * Renders a HelmRelease on the base and after the change, as helm-controller would. ../releases.ts calls it. The steps
 * are recipe.ts (with origin.ts and values.ts), packager.ts (with fetcher.ts), release.ts, then blame.ts and
 * unread.ts.
 */
import type { FluxObject } from '../../../flux/objects.ts'
import { oncePer } from '../../../once.ts'
import type { RegistryClient } from '../../../registry/client.ts'
import { at, mergeMaps } from '../../../repo/values.ts'
import { blamed, excuseFor } from './blame.ts'
import { type Chart, chartsIn, textIn } from './chart.ts'
import { Fetcher } from './fetcher.ts'
import type { Capabilities } from './guesses.ts'
import { deployedOf, keepsChart, pinned, type Request, revisionsOf, tracksDigests, versionOf } from './history.ts'
import type { ManifestOptions } from './manifests.ts'
import { keyOfOrigin, type Origin } from './origin.ts'
import { packageChart } from './packager.ts'
import { Helm } from './program.ts'
import { mergedValuesOf, type ReleaseRecipe } from './recipe.ts'
import { Release } from './release.ts'
import { isRendered, markUnstable, type NoRender, type RenderResult, resultOf, type UnreadValue } from './result.ts'
import { selfContained } from './schema.ts'
import { type Edits, type Schemas, stageChart } from './stage.ts'
import { unreadValuesOf } from './unread.ts'

export interface RendererOptions extends ManifestOptions {
  client: RegistryClient
  capabilities(): Promise<Capabilities>
  /** They show whether helm-controller adds digests to the versions of charts. */
  liveReleases?(): Promise<FluxObject[]>
}

export interface Renders {
  base?: RenderResult
  next: RenderResult
  unreadValues: UnreadValue[]
}

const MAX_SCHEMA_MIB = 10
const PRESERVED = "it keeps the values of its last release (`preserveValues`), which can't be read from here"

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
      'failure' in result ? { failure: blamed(result.failure, recipe, request.base) } : result
    const excuse = excuseFor(request, base, next)
    const renders = {
      base: base && request.base && told(base, request.base),
      next: excuse ? { skipped: excuse } : told(next, request.next),
    }
    if (!(after instanceof Release) || !isRendered(next)) return { ...renders, unreadValues: [] }

    // A field that held a Secret's value on the base is hidden on both sides.
    for (const [id, paths] of isRendered(base) ? base.unstable : []) markUnstable(next, id, paths)
    return {
      ...renders,
      unreadValues: await unreadValuesOf(request, before instanceof Release ? before : undefined, after),
    }
  }

  async #prepare(request: Request, recipe: ReleaseRecipe, role: 'base' | 'next'): Promise<Release | NoRender> {
    const { base, next, live } = request
    const { values } = recipe
    const { origin: asked, chartKey } = base && keepsChart(base, next) ? base : recipe
    if (!('kind' in asked)) return asked
    if (!('merged' in values)) return values
    const deployed = deployedOf(live)
    const origin = role === 'base' ? pinned(asked, deployed) : asked
    const [{ chart, digest }, capabilities] = await Promise.all([
      this.#package(keyOfOrigin(origin), origin),
      this.#options.capabilities(),
    ])
    const isTracked = digest && tracksDigests((await this.#options.liveReleases?.()) ?? [])

    const revisions = revisionsOf(request, chart.name)
    const action = revisions.next > 1 ? 'upgrade' : 'install'
    const preserves = action === 'upgrade' && at(recipe.release.spec, 'upgrade', 'preserveValues') === true
    const [unreadable] = values.unreadable
    const { schemas, unchecked } = await this.#schemasOf(chart)
    const stage = (edits: Edits) => this.#stagesOf(chart)(JSON.stringify(edits), schemas, edits)
    return new Release(
      {
        recipe,
        values: { ...values, merged: mergeMaps((preserves && mergedValuesOf(base)) || {}, values.merged) },
        chart,
        version: versionOf(
          { chart, digest: isTracked ? digest : undefined },
          origin,
          chartKey === base?.chartKey ? deployed : undefined,
        ),
        revision: revisions[role],
        action,
        capabilities,
        anyValueUnknown: preserves
          ? PRESERVED
          : unreadable && `it takes values from ${unreadable}, which can't be read from here`,
        unchecked,
      },
      { ...this.#options, helm: this.#helm, stage },
    )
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
}
