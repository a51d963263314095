/**
 * Renders a HelmRelease on the base and after the change, as helm-controller would. ../releases.ts calls it.
 *
 * 1. recipe.ts reads where the chart comes from (origin.ts) and what the values are (values.ts).
 * 2. packager.ts makes the chart, with what fetcher.ts downloads.
 * 3. release.ts runs helm, and finds what in the output depends on things that we can't see.
 * 4. blame.ts places a failure, and unread-values.ts finds the values that the chart ignores.
 */
import type { FluxObject } from '../../../flux/objects.ts'
import { oncePer } from '../../../once.ts'
import type { RegistryClient } from '../../../registry/client.ts'
import { at, mergeMaps } from '../../../repo/values.ts'
import { reasonToSkip, withBlame } from './blame.ts'
import { type Chart, chartsIn, textIn } from './chart.ts'
import { Fetcher } from './fetcher.ts'
import type { Capabilities } from './guesses.ts'
import {
  deployedOf,
  keepsChart,
  pinnedToDeployed,
  type RenderRequest,
  revisionsOf,
  tracksDigests,
  versionOf,
} from './history.ts'
import type { ManifestOptions } from './manifests.ts'
import { keyOfOrigin, type Origin } from './origin.ts'
import { packageChart } from './packager.ts'
import { Helm } from './program.ts'
import { mergedValuesOf, type ReleaseRecipe } from './recipe.ts'
import { Release } from './release.ts'
import { isRendered, markUnstable, type NoRender, type RenderResult, resultOf, type UnreadValue } from './result.ts'
import { selfContained } from './schema-refs.ts'
import { type ChartEdits, type Schemas, stageChart } from './stage.ts'
import { unreadValuesOf } from './unread-values.ts'

interface RendererOptions extends ManifestOptions {
  client: RegistryClient
  capabilities(): Promise<Capabilities>
  /** The live releases show whether helm-controller adds digests to the versions of charts. */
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

  async render(request: RenderRequest): Promise<Renders> {
    const [before, after] = await Promise.all([
      request.base && this.#prepare(request, request.base, 'base').catch(resultOf),
      this.#prepare(request, request.next, 'next').catch(resultOf),
    ])
    const [base, next] = await Promise.all([
      before instanceof Release ? before.render('base') : before,
      after instanceof Release ? after.render('next') : after,
    ])
    const skipped = reasonToSkip(request, base, next)
    const renders = {
      base: base && request.base && withBlame(base, request.base, request.base),
      next: skipped ? { skipped } : withBlame(next, request.next, request.base),
    }
    if (!(after instanceof Release) || !isRendered(next)) return { ...renders, unreadValues: [] }

    // A field that held a Secret's value on the base is hidden on both sides.
    for (const [id, paths] of isRendered(base) ? base.unstable : []) markUnstable(next, id, paths)
    return {
      ...renders,
      unreadValues: await unreadValuesOf(request, before instanceof Release ? before : undefined, after),
    }
  }

  /** Packages the chart of one side, and works out all else that its render needs. */
  async #prepare(request: RenderRequest, recipe: ReleaseRecipe, role: 'base' | 'next'): Promise<Release | NoRender> {
    const { base, next, live } = request
    const { values } = recipe
    const { origin: asked, chartKey } = base && keepsChart(base, next) ? base : recipe
    if (!('kind' in asked)) return asked
    if (!('merged' in values)) return values
    const deployed = deployedOf(live)
    const origin = role === 'base' ? pinnedToDeployed(asked, deployed) : asked
    const [{ chart, digest }, capabilities] = await Promise.all([
      this.#package(keyOfOrigin(origin), origin),
      this.#options.capabilities(),
    ])
    const addsDigest = digest && tracksDigests((await this.#options.liveReleases?.()) ?? [])

    const revisions = revisionsOf(request, chart.name)
    const action = revisions.next > 1 ? 'upgrade' : 'install'
    const preservesValues = action === 'upgrade' && at(recipe.release.spec, 'upgrade', 'preserveValues') === true
    const [unreadable] = values.unreadable
    const { schemas, unchecked } = await this.#schemasOf(chart)
    const stage = (edits: ChartEdits) => this.#stagesOf(chart)(JSON.stringify(edits), schemas, edits)
    return new Release(
      {
        recipe,
        values: { ...values, merged: mergeMaps((preservesValues && mergedValuesOf(base)) || {}, values.merged) },
        chart,
        version: versionOf(
          { chart, digest: addsDigest ? digest : undefined },
          origin,
          chartKey === base?.chartKey ? deployed : undefined,
        ),
        revision: revisions[role],
        action,
        capabilities,
        anyValueUnknown: preservesValues
          ? PRESERVED
          : unreadable && `it takes values from ${unreadable}, which can't be read from here`,
        unchecked,
      },
      { ...this.#options, helm: this.#helm, stage },
    )
  }

  readonly #package = oncePer((_key: string, origin: Origin) => packageChart(origin, this.#fetcher))

  /** Each chart is written out once for each set of edits. */
  readonly #stagesOf = oncePer((chart: Chart) =>
    oncePer((_key: string, schemas: Schemas, edits: ChartEdits) =>
      stageChart(this.#options.scratch, chart, schemas, edits),
    ),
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
