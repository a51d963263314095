/**
 * One install or upgrade of a release, once its chart is packaged. It runs helm (stage.ts, program.ts), reads the
 * output (manifests.ts), and renders again with other guesses to learn how much of that can be trusted.
 */
import { refOf } from '../../../flux/objects.ts'
import { at, isMapping, type Path, valueAt } from '../../../repo/values.ts'
import type { BuiltObject } from '../output.ts'
import { hasStandIn } from '../stand-ins.ts'
import { type Chart, chartsIn } from './chart.ts'
import {
  type Capabilities,
  FAR_VERSIONS,
  forRerender,
  type Guess,
  guessApis,
  guessValues,
  guessVersion,
  NEAR_VERSIONS,
  REASONS,
  unknownPathsIn,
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
  markUnstable,
  type NoRender,
  type Rendered,
  type RenderFailure,
  type RenderResult,
  resultOf,
  stableMessageOf,
} from './result.ts'
import { holdsForCertain, type SchemaError, schemaErrorsIn } from './schema-errors.ts'
import { type ChartEdits, editTemplate } from './stage.ts'
import { codeIn, LOOKUP, templatesOf, type Uses, usesOfRelease } from './templates.ts'
import { differingPaths, mapScalars, startsWith } from './trees.ts'
import { secretPathsOf, type Values } from './values.ts'

interface ReleaseInput {
  recipe: ReleaseRecipe
  values: Values
  chart: Chart
  /** The chart's version, with what Flux adds to it. */
  version: string
  /** Helm's count of the release's installs and upgrades, this one included. */
  revision: number
  /** Decides which hooks and settings count. For the base it is the change's too, so that the two can be compared. */
  action: 'install' | 'upgrade'
  capabilities: Capabilities
  /** Why any of the values may be different in the cluster, if that is so. */
  anyValueUnknown?: string
  /** Why a schema of the chart can't be used. */
  unchecked?: string
}

interface ReleaseTools extends ManifestOptions {
  helm: Helm
  /** Gives the folder of the chart with these edits. */
  stage(edits: ChartEdits): string
}

/** `reason` names the unknown that the guess varies. Without one, it only repeats the render. */
interface OtherGuess {
  guess: Guess
  reason?: string
}

/** Helm gives these errors before it reads any value. */
const ERROR_OF_CHART = /^(parse error|chart requires kubeVersion|validation: |cannot load|error unpacking)/
/** Flux does not check this, and renders the chart without the dependency. */
const LACKS_DEPENDENCY = /found in Chart\.yaml, but missing in charts/

export class Release {
  readonly input: ReleaseInput
  readonly #tools: ReleaseTools
  readonly #uses: Uses
  readonly #unknownPaths: Path[]
  #guess: Guess
  #rendered?: Rendered

  constructor(input: ReleaseInput, tools: ReleaseTools) {
    this.input = input
    this.#tools = tools
    const { recipe, chart, values, version, revision, action, capabilities } = input
    const { spec } = recipe.release
    this.#uses = usesOfRelease(chart, values.merged, Boolean(at(spec, 'test', 'enable')))
    const { apis } = this.#uses
    this.#unknownPaths = unknownPathsIn(values.merged)
    this.#guess = {
      values: guessValues(values.merged, chart),
      kubeVersion: guessVersion(capabilities),
      edits: {
        version,
        revision: this.#uses.revision ? revision : undefined,
        apiVersions: apis && guessApis(chart, apis, capabilities, at(spec, action, 'crds') !== 'Skip'),
        anyKubeVersion: !capabilities.kubeVersion,
        validate: !at(spec, action, 'disableSchemaValidation'),
      },
    }
  }

  /** The base is only compared with, so it is rendered again only to learn what must not be shown. */
  async render(role: 'base' | 'next'): Promise<RenderResult> {
    const { recipe, chart, anyValueUnknown, values } = this.input
    let { unchecked } = this.input
    let first = await this.#attempt(this.#guess)
    if ('failure' in first) {
      const errors = schemaErrorsIn(first.failure.message)
      if (errors.some((it) => holdsForCertain(it, (error) => this.#isCertain(error)))) return first
      if (errors.length > 0) {
        unchecked = "its chart's schema asks about values that can't be read from here"
        this.#guess = { ...this.#guess, edits: { ...this.#guess.edits, validate: false } }
        first = await this.#attempt(this.#guess)
      }
    }
    if ('skipped' in first) return first
    if ('failure' in first) return role === 'base' ? first : this.#confirm(first.failure)

    const { releaseName, namespace } = recipe
    const rendered: Rendered = {
      ...first,
      chart: { name: chart.name, version: chart.version },
      unstable: new Map(),
      dependsOnUnknown: new Map(),
      allDependOnUnknown: anyValueUnknown ?? (hasStandIn(`${releaseName} ${namespace}`) ? REASONS.values : undefined),
      unchecked,
    }
    const others = role === 'next' ? this.#otherGuesses(NEAR_VERSIONS) : []
    const secrets = secretPathsOf(values)
    // Any second render shows the random fields, so one is added only if there is no other.
    if (role === 'next' && this.#uses.random && others.length + secrets.length === 0)
      others.push({ guess: forRerender(this.#guess) })
    await Promise.all([
      ...others.map((other) => this.#markDifferences(rendered, other)),
      secrets.length > 0 && this.#hideSecrets(rendered, secrets),
    ])

    this.#rendered = rendered
    return rendered
  }

  /** Whether the release renders the same without this value. Call `render` first. */
  async ignores(path: Path): Promise<boolean> {
    const rendered = this.#rendered
    const other = await this.#attempt({ ...withoutValues(this.#guess, [path]), edits: this.#guess.edits })
    if (!rendered || !('objects' in other)) return false
    return differingFields(rendered, other).every(([id, fields]) =>
      fields.every((field) => rendered.unstable.get(id)?.some((it) => startsWith(field, it))),
    )
  }

  async #attempt({ values, kubeVersion, edits }: Guess): Promise<Manifests | NoRender> {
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
        apiVersions: this.#uses.apiList ? (this.input.capabilities.apiVersions ?? []) : [],
      })
      if ('output' in printed) return await manifestsOf(printed.output, recipe, action, this.#tools)
      if (LACKS_DEPENDENCY.test(printed.error)) return { skipped: 'its chart was packaged without a dependency' }
      return failed(printed.error, { object: refOf(recipe.release), error: printed.error }).result
    } catch (error) {
      return resultOf(error)
    }
  }

  /** Whether a schema error holds whatever the values are that we can't read. */
  #isCertain({ path, text, extra }: SchemaError): boolean {
    if (extra.length > 0) return true
    // The path of a subchart's error lacks the subchart's key.
    const isAbout = (it: Path) => startsWith(it.slice(-path.length), path) || /^Must validate/.test(text)
    const isMissingKey = /^missing propert|is required/.test(text)
    if (!isMissingKey && this.#unknownPaths.some(isAbout)) return false
    if (!this.input.anyValueUnknown) return true
    // An unreadable file of values may set any key, but `spec.values` overrides it.
    const inline = valueAt(this.input.values.inline, path)
    return inline !== undefined && !isMapping(inline)
  }

  /** One other guess for each unknown that the release uses. */
  #otherGuesses(kubeVersions: string[]): OtherGuess[] {
    const { chart, capabilities } = this.input
    const others: OtherGuess[] = []
    if (this.#unknownPaths.length > 0)
      others.push({ guess: withOtherUnknowns(this.#guess, this.#unknownPaths), reason: REASONS.values })
    if (this.#uses.lookup) others.push({ guess: withLookupsFound(this.#guess, chart), reason: REASONS.lookup })
    const fewerApis = !capabilities.apiVersions && withoutCustomApis(this.#guess)
    if (fewerApis) others.push({ guess: fewerApis, reason: REASONS.apis })
    if (this.#uses.kubeVersion && !capabilities.kubeVersion)
      others.push(...kubeVersions.map((it) => ({ guess: withVersion(this.#guess, it), reason: REASONS.version })))
    return others
  }

  /** A failure is reported only if no other guess changes it. Otherwise the release is skipped. */
  async #confirm(failure: RenderFailure): Promise<NoRender> {
    const { capabilities, anyValueUnknown } = this.input
    if (ERROR_OF_CHART.test(failure.message)) return { failure }
    if (anyValueUnknown) return { skipped: anyValueUnknown }
    if (this.#followsLookup(failure.message)) return { skipped: REASONS.lookup }
    if (await this.#failsOnUnknownValue(failure.message)) return { skipped: REASONS.values }

    const changes = async (guess: Guess) => {
      const other = await this.#attempt(guess)
      return !('failure' in other) || stableMessageOf(other.failure) !== stableMessageOf(failure)
    }
    const others = this.#otherGuesses(FAR_VERSIONS)
    const changed = await Promise.all(others.map(({ guess }) => changes(guess)))
    const reason = others.find((_other, index) => changed[index])?.reason
    if (reason) return { skipped: reason }
    if (!this.#uses.apis || !(await changes(withAllApis(this.#guess)))) return { failure }
    return capabilities.apiVersions ? { failure: { ...failure, dependsOnApis: true } } : { skipped: REASONS.apis }
  }

  /** Whether the error names a value that we can't read, or goes away without those values. */
  async #failsOnUnknownValue(message: string): Promise<boolean> {
    if (this.#unknownPaths.length === 0) return false
    // A template may compare a value with words that no guess would hit. Its message then tends to name the value.
    const withoutFileNames = message.replace(/\S*templates\/\S*/g, '')
    const words = new Set(withoutFileNames.toLowerCase().match(/\w+/g))
    if (this.#unknownPaths.some((path) => words.has(String(path.at(-1)).toLowerCase()))) return true
    return 'objects' in (await this.#attempt(withoutValues(this.#guess, this.#unknownPaths)))
  }

  /** Whether the template that failed calls `lookup` on an earlier line. No guess covers all that it might test. */
  #followsLookup(message: string): boolean {
    const [, name = '', line] = /(templates\/[^:\s]+):(\d+)/.exec(message) ?? []
    const texts = chartsIn(this.input.chart).map((it) => templatesOf(it).get(name) ?? '')
    return texts.some((text) => LOOKUP.test(codeIn(text.split('\n', Number(line)).join('\n'))))
  }

  /** Marks what comes out differently with another guess as unstable, and as depending on that unknown. */
  async #markDifferences(rendered: Rendered, { guess, reason }: OtherGuess): Promise<void> {
    const other = await this.#attempt(guess)
    if (!('objects' in other)) {
      // A chart that fails without an API is not running in a cluster that lacks it.
      if (reason !== REASONS.apis) rendered.allDependOnUnknown ??= reason
      return
    }
    const objects = everyObjectOf(rendered)
    for (const [id, paths] of differingFields(rendered, other)) {
      // A field that holds a stand-in needs no mark: the later stages know it for unknown, as in a layer's objects.
      const unmarked = paths.filter((path) => path.length === 0 || !holdsStandIn(objects.get(id), path))
      const fields = unmarked.filter((path) => path.length > 0)
      markUnstable(rendered, id, fields)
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

const everyObjectOf = ({ objects, hooks }: Manifests) => new Map([...objects, ...hooks])

/** The fields that differ between two renders, by object. An object that only one has differs at the empty path. */
function differingFields(ours: Manifests, theirs: Manifests): [string, Path[]][] {
  const [a, b] = [everyObjectOf(ours), everyObjectOf(theirs)]
  const ids = [...new Set([...a.keys(), ...b.keys()])]
  return ids
    .map((id): [string, Path[]] => [id, differingPaths(a.get(id), b.get(id))])
    .filter(([, paths]) => paths.length > 0)
}

/** The path may end in a line of a string. */
function holdsStandIn(object: BuiltObject | undefined, path: Path): boolean {
  const parent = valueAt(object, path.slice(0, -1))
  const value = valueAt(typeof parent === 'string' ? parent.split('\n') : parent, path.slice(-1))
  return hasStandIn(JSON.stringify(value) ?? '')
}
