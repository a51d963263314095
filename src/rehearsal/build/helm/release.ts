/**
 * One install or upgrade of a release, once its chart is packaged. It runs helm (stage.ts, program.ts), reads the
 * output (manifests.ts), and renders again with other guesses to learn how much of that can be trusted.
 */
import { refOf } from '../../../flux/objects.ts'
import { at, isMapping, type Path, stringsIn, valueAt } from '../../../repo/values.ts'
import type { BuiltObject } from '../output.ts'
import { hasStandIn } from '../stand-ins.ts'
import { type Chart, chartsIn } from './chart.ts'
import {
  type Capabilities,
  forRerender,
  type Guess,
  guessApis,
  guessValues,
  guessVersion,
  REASONS,
  unknownPathsIn,
  usesOf,
  usesOfChart,
  VERSIONS,
  withAllApis,
  withLookupsFound,
  withOtherUnknowns,
  withoutCustomApis,
  withoutValues,
  withScrambledSecrets,
  withVersion,
} from './guesses.ts'
import { type ManifestOptions, type Manifests, manifestsOf } from './manifests.ts'
import type { Helm } from './program.ts'
import type { ReleaseRecipe } from './recipe.ts'
import {
  failed,
  gistOf,
  markUnstable,
  type NoRender,
  type Rendered,
  type RenderFailure,
  type RenderResult,
  resultOf,
} from './result.ts'
import { type SchemaError, schemaErrorsIn, stands } from './schema-errors.ts'
import { type Edits, editTemplate, LOOKUP } from './stage.ts'
import { codeIn, templatesOf } from './templates.ts'
import { differingPaths, mapScalars, startsWith } from './trees.ts'
import { secretPathsOf, type Values } from './values.ts'

export interface ReleaseInput {
  recipe: ReleaseRecipe
  values: Values
  chart: Chart
  /** With what Flux adds to it. */
  version: string
  /** Helm's count of the release's installs and upgrades, this one included. */
  revision: number
  /** Decides which hooks and settings count. For the base it is the change's too, so that the two can be compared. */
  action: 'install' | 'upgrade'
  capabilities: Capabilities
  /** Why any value may be other than it seems. */
  anyValueUnknown?: string
  /** Why a schema of the chart can't be used. */
  unchecked?: string
}

export interface ReleaseTools extends ManifestOptions {
  helm: Helm
  /** Gives the folder of the chart with these edits. */
  stage(edits: Edits): string
}

type Attempt = Manifests | NoRender

/** These come before any value is read. */
const WHATEVER_THE_VALUES = /^(parse error|chart requires kubeVersion|validation: |cannot load|error unpacking)/
/** Flux does not check this, and renders the chart without the dependency. */
const LACKS_DEPENDENCY = /found in Chart\.yaml, but missing in charts/

const everyObjectOf = ({ objects, hooks }: Manifests) => new Map([...objects, ...hooks])

export class Release {
  readonly input: ReleaseInput
  readonly #tools: ReleaseTools
  readonly #uses: ReturnType<typeof usesOf>
  readonly #unknownPaths: Path[]
  #guess: Guess
  #rendered?: Rendered

  constructor(input: ReleaseInput, tools: ReleaseTools) {
    this.input = input
    this.#tools = tools
    const { recipe, chart, values, version, revision, action, capabilities } = input
    const { spec } = recipe.release
    // A value may be a template too.
    const [own, given] = [usesOfChart(chart), usesOf(stringsIn(values.merged))]
    const random = at(spec, 'test', 'enable') ? own.randomIncludingTests : own.random
    const apis = own.apis || given.apis ? [...(own.apis ?? []), ...(given.apis ?? [])] : undefined
    this.#uses = { ...own, lookup: own.lookup || given.lookup, random: random || given.random, apis }
    this.#unknownPaths = unknownPathsIn(values.merged)
    this.#guess = {
      values: guessValues(values.merged, chart),
      kubeVersion: guessVersion(capabilities),
      edits: {
        version,
        revision: own.revision || given.revision ? revision : undefined,
        apiVersions: apis && guessApis(chart, apis, capabilities, at(spec, action, 'crds') !== 'Skip'),
        anyKubeVersion: !capabilities.kubeVersion,
        validate: !at(spec, action, 'disableSchemaValidation'),
      },
    }
  }

  /** The base is only compared with, so it is rendered again only to learn what must not be shown. */
  async render(role: 'base' | 'next'): Promise<RenderResult> {
    const { chart, anyValueUnknown, values } = this.input
    let { unchecked } = this.input
    let first = await this.#attempt(this.#guess)
    const errors = 'failure' in first ? schemaErrorsIn(first.failure.message) : []
    if (errors.some((it) => stands(it, (error) => this.#isCertain(error)))) return first as NoRender
    if (errors.length > 0) {
      unchecked = "its chart's schema asks about values that can't be read from here"
      this.#guess = { ...this.#guess, edits: { ...this.#guess.edits, validate: false } }
      first = await this.#attempt(this.#guess)
    }
    if ('skipped' in first) return first
    if ('failure' in first) return role === 'base' ? first : this.#confirm(first.failure)

    const { releaseName, namespace } = this.input.recipe
    const rendered: Rendered = {
      ...first,
      chart: { name: chart.name, version: chart.version },
      unstable: new Map(),
      dependsOnUnknown: new Map(),
      allDependOnUnknown: anyValueUnknown ?? (hasStandIn(`${releaseName} ${namespace}`) ? REASONS.values : undefined),
      unchecked,
    }
    const others = role === 'next' ? this.#otherGuesses(VERSIONS.near) : []
    const secrets = secretPathsOf(values)
    if (role === 'next' && this.#uses.random && others.length + secrets.length === 0)
      others.push({ guess: forRerender(this.#guess) })
    await Promise.all([
      ...others.map(({ guess, reason }) => this.#markDifferences(rendered, guess, reason)),
      secrets.length > 0 && this.#hideSecrets(rendered, secrets),
    ])

    this.#rendered = rendered
    return rendered
  }

  /** Whether the release renders the same without this value. */
  async ignores(path: Path): Promise<boolean> {
    const rendered = this.#rendered
    const other = await this.#attempt({ ...withoutValues(this.#guess, [path]), edits: this.#guess.edits })
    if (!rendered || !('objects' in other)) return false
    return this.#differences(rendered, other).every(([id, fields]) =>
      fields.every((field) => rendered.unstable.get(id)?.some((it) => startsWith(field, it))),
    )
  }

  async #attempt({ values, kubeVersion, edits }: Guess): Promise<Attempt> {
    const { recipe, revision, action } = this.input
    const { releaseName, namespace } = recipe
    try {
      const printed = await this.#tools.helm.template({
        folder: this.#tools.stage(edits),
        releaseName,
        namespace,
        isUpgrade: revision > 1,
        values: mapScalars(values, (it) =>
          typeof it === 'string' && it.includes('{{') ? editTemplate(it, edits) : it,
        ),
        kubeVersion,
        apiVersions: this.#uses.listsApis ? (this.input.capabilities.apiVersions ?? []) : [],
      })
      if ('output' in printed) return await manifestsOf(printed.output, recipe, action, this.#tools)
      if (LACKS_DEPENDENCY.test(printed.error)) return { skipped: 'its chart was packaged without a dependency' }
      return failed(printed.error, { object: refOf(recipe.release), error: printed.error }).result
    } catch (error) {
      return resultOf(error)
    }
  }

  #isCertain({ path, text, extra }: SchemaError): boolean {
    if (extra.length > 0) return true
    // The path of a subchart's error lacks the subchart's key.
    const isAbout = (it: Path) => startsWith(it.slice(-path.length), path) || /^Must validate/.test(text)
    if (!/^missing propert|is required/.test(text) && this.#unknownPaths.some(isAbout)) return false
    if (!this.input.anyValueUnknown) return true
    const inline = valueAt(this.input.values.inline, path)
    return inline !== undefined && !isMapping(inline)
  }

  #otherGuesses(versions: string[]): { guess: Guess; reason?: string }[] {
    const { chart, capabilities } = this.input
    const fewerApis = capabilities.apiVersions ? undefined : withoutCustomApis(this.#guess)
    return [
      ...(this.#unknownPaths.length > 0
        ? [{ guess: withOtherUnknowns(this.#guess, this.#unknownPaths), reason: REASONS.values }]
        : []),
      ...(this.#uses.lookup ? [{ guess: withLookupsFound(this.#guess, chart), reason: REASONS.lookup }] : []),
      ...(fewerApis ? [{ guess: fewerApis, reason: REASONS.apis }] : []),
      ...(this.#uses.version && !capabilities.kubeVersion ? versions : []).map((it) => ({
        guess: withVersion(this.#guess, it),
        reason: REASONS.version,
      })),
    ]
  }

  /** A failure stands only if no other guess changes it. */
  async #confirm(failure: RenderFailure): Promise<NoRender> {
    const { capabilities, anyValueUnknown } = this.input
    if (WHATEVER_THE_VALUES.test(failure.message)) return { failure }
    if (anyValueUnknown) return { skipped: anyValueUnknown }
    if (this.#followsLookup(failure.message)) return { skipped: REASONS.lookup }

    const changes = async (guess: Guess) => {
      const other = await this.#attempt(guess)
      return !('failure' in other) || gistOf(other.failure) !== gistOf(failure)
    }
    const unknown = this.#unknownPaths
    // A template may compare a value with words that no guess would hit. Its message then tends to name the value.
    const words = new Set(
      failure.message
        .replace(/\S*templates\/\S*/g, '')
        .toLowerCase()
        .match(/\w+/g),
    )
    if (unknown.some((path) => words.has(String(path.at(-1)).toLowerCase()))) return { skipped: REASONS.values }
    if (unknown.length > 0 && 'objects' in (await this.#attempt(withoutValues(this.#guess, unknown))))
      return { skipped: REASONS.values }

    const others = this.#otherGuesses(VERSIONS.far)
    const changed = await Promise.all(others.map(({ guess }) => changes(guess)))
    const reason = others.find((_other, index) => changed[index])?.reason
    if (reason) return { skipped: reason }
    if (!this.#uses.apis || !(await changes(withAllApis(this.#guess)))) return { failure }
    return capabilities.apiVersions ? { failure: { ...failure, dependsOnApis: true } } : { skipped: REASONS.apis }
  }

  /** Whether the template that failed calls `lookup` on an earlier line. No guess covers all that it might test. */
  #followsLookup(message: string): boolean {
    const [, name = '', line] = /(templates\/[^:\s]+):(\d+)/.exec(message) ?? []
    const texts = chartsIn(this.input.chart).map((it) => templatesOf(it).get(name) ?? '')
    return texts.some((text) => LOOKUP.test(codeIn(text.split('\n', Number(line)).join('\n'))))
  }

  /** The fields that differ, by object. An object that only one has differs at its root. */
  #differences(ours: Manifests, theirs: Manifests): [string, Path[]][] {
    const [a, b] = [everyObjectOf(ours), everyObjectOf(theirs)]
    const ids = [...new Set([...a.keys(), ...b.keys()])]
    return ids
      .map((id): [string, Path[]] => [id, differingPaths(a.get(id), b.get(id))])
      .filter(([, paths]) => paths.length > 0)
  }

  async #markDifferences(rendered: Rendered, guess: Guess, reason?: string): Promise<void> {
    const other = await this.#attempt(guess)
    if (!('objects' in other)) {
      // A chart that fails without an API is not running in a cluster that lacks it.
      if (reason !== REASONS.apis) rendered.allDependOnUnknown ??= reason
      return
    }
    const objects = everyObjectOf(rendered)
    for (const [id, paths] of this.#differences(rendered, other)) {
      // A field that holds a stand-in speaks for itself, as it does in a layer's objects.
      const unmarked = paths.filter(
        (path) => path.length === 0 || !hasStandIn(JSON.stringify(fieldAt(objects.get(id), path)) ?? ''),
      )
      markUnstable(
        rendered,
        id,
        unmarked.filter((path) => path.length > 0),
      )
      // A checksum in an annotation can't make the API server refuse an object.
      if (reason && unmarked.some((path) => !path.includes('annotations'))) rendered.dependsOnUnknown.set(id, reason)
    }
  }

  /** Values from a Secret in the repository are known, but are never shown. */
  async #hideSecrets(rendered: Rendered, paths: Path[]): Promise<void> {
    const other = await this.#attempt(withScrambledSecrets(this.#guess, paths))
    const others = 'objects' in other ? everyObjectOf(other) : undefined
    for (const [id, object] of everyObjectOf(rendered)) {
      const { namespace, name } = object.metadata
      // With nothing to compare it with, all but its name is hidden.
      const counterpart = others?.get(id) ?? {
        apiVersion: object.apiVersion,
        kind: object.kind,
        metadata: { namespace, name },
      }
      markUnstable(rendered, id, differingPaths(object, counterpart))
    }
  }
}

/** As `valueAt`, for a path that may end in a line of a string. */
function fieldAt(object: BuiltObject | undefined, path: Path): unknown {
  const parent = valueAt(object, path.slice(0, -1))
  return valueAt(typeof parent === 'string' ? parent.split('\n') : parent, path.slice(-1))
}
