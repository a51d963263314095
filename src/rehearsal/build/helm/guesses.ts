/**
 * What a render can't know is guessed: values from Secrets, what `lookup` finds, and with no cluster, its version and
 * APIs. The release is then rendered with other guesses. Whatever comes out differently depends on the unknown.
 * release.ts also renders with known secrets scrambled, to find the output that must be hidden.
 */
import { oncePer } from '../../../once.ts'
import { isMapping, type Mapping, type Path, stringsIn, valueAt } from '../../../repo/values.ts'
import { hasStandIn } from '../stand-ins.ts'
import { type Chart, chartsIn, defaultsOf } from './chart.ts'
import type { ChartEdits } from './stage.ts'
import { actionsIn, allTemplatesOf, codeIn, LOOKUP, stringsInCode } from './templates.ts'
import { leavesOf, mapScalars, startsWith } from './trees.ts'

export interface Capabilities {
  kubeVersion?: string
  /** Each `group/version` and `group/version/Kind`. A list without `v1` adds to the APIs that every cluster has. */
  apiVersions?: string[]
}

/** All that one run of helm is told of a release, besides its chart and names. */
export interface Guess {
  values: Mapping
  kubeVersion: string
  edits: ChartEdits
}

export const REASONS = {
  values: "it depends on values that can't be read from here, such as a Secret's",
  lookup: 'it depends on what its chart finds in the cluster with `lookup`',
  apis: 'it depends on the APIs that the cluster serves',
  version: "it depends on the cluster's version",
}

const RECENT_VERSION = 'v1.34.0'
/** A chart that renders for the recent version likely does for this one too, and differs only where it prints it. */
export const NEAR_VERSIONS = ['v1.33.1']
/** A failure that stays the same on these has nothing to do with the version. */
export const FAR_VERSIONS = ['v1.20.0', 'v1.99.0']
const BUILT_IN = /^(\w+|(?!gateway|autoscaling|snapshot)[\w.]+\.k8s\.io)(\/|$)/
/** A key of a Secret's or a ConfigMap's data. */
const DATA_KEY = /^[\w.-]{1,63}$/

export const unknownPathsIn = (values: Mapping): Path[] =>
  leavesOf(values).flatMap(([path, value]) => (typeof value === 'string' && hasStandIn(value) ? [path] : []))

/** A stand-in is a string, so where the chart's default is a number or a switch, that is the better guess. */
export const guessValues = (values: Mapping, chart: Chart): Mapping =>
  mapScalars(values, (value, path) => {
    if (typeof value !== 'string' || !hasStandIn(value)) return value
    const usual = valueAt(defaultsOf(chart), path)
    return typeof usual === 'number' || typeof usual === 'boolean' ? usual : value
  })

const isStable = (api: string) => !/\/v\d+(alpha|beta)/.test(api)

/** The groups of the CRDs that are installed before the chart is rendered. */
const ownGroupsOf = oncePer((chart: Chart) => {
  const crds = chartsIn(chart).flatMap(({ files }) => [...files].filter(([name]) => name.startsWith('crds/')))
  return crds.flatMap(([, data]) =>
    [...String(data).matchAll(/^ {2}group: ["']?([\w.-]+)/gm)].map(([, group]) => group),
  )
})

/**
 * The APIs that count as served: the cluster's, and those of the chart's own CRDs. With no cluster to ask, those that
 * the chart asks about count too, since a user who turns on a feature probably has its CRDs.
 */
export function guessApis(
  chart: Chart,
  asked: string[],
  { apiVersions }: Capabilities,
  installsCrds: boolean,
): string[] {
  const isOwn = (api: string) => installsCrds && ownGroupsOf(chart).includes(api.split('/')[0])
  const isLikely = (api: string) => (BUILT_IN.test(api) ? isStable(api) : !apiVersions && !api.includes('openshift'))
  return [
    ...(apiVersions ?? []),
    ...asked.filter((api) => isOwn(api) || (!apiVersions?.includes('v1') && isLikely(api))),
  ]
}

export const guessVersion = ({ kubeVersion }: Capabilities): string => kubeVersion ?? RECENT_VERSION

const withEdits = (guess: Guess, edits: Partial<ChartEdits>): Guess => ({
  ...guess,
  edits: { ...guess.edits, ...edits },
})

/** The same values with the clock moved and no schema check, so that random and time-dependent output differs. */
export const forRerender = (guess: Guess): Guess => withEdits(guess, { validate: false, anotherTime: true })

/** Changes every letter and digit, and keeps the shape. */
const scrambled = (text: string) =>
  text.replace(/[a-z\d]/gi, (it) => ({ a: 'b', 1: '2' })[it] ?? (/\d/.test(it) ? '1' : 'a'))

function withValuesAt(guess: Guess, paths: Path[], replace: (value: unknown) => unknown): Guess {
  const values = mapScalars(guess.values, (value, path) => {
    if (!paths.some((it) => startsWith(path, it))) return value
    return typeof value === 'number' || typeof value === 'bigint' ? Number(value) + 1 : replace(value)
  })
  return { ...forRerender(guess), values }
}

/** Gives the unknown values other guesses. The text around a stand-in is known, and stays. */
export const withOtherUnknowns = (guess: Guess, paths: Path[]): Guess =>
  withValuesAt(guess, paths, (value) =>
    typeof value === 'string'
      ? value.replace(/[a-z\d]+/gi, (word) => (hasStandIn(word) ? scrambled(word) : word))
      : !value,
  )

export const withScrambledSecrets = (guess: Guess, paths: Path[]): Guess =>
  withValuesAt(guess, paths, (value) => (typeof value === 'string' ? scrambled(value) : value))

/** The words that a chart may use as keys in the data of what `lookup` finds. */
const likelyDataKeysOf = oncePer((chart: Chart) => {
  const templates = allTemplatesOf(chart)
  const nearLookups = templates.filter((it) => LOOKUP.test(codeIn(it))).flatMap((it) => it.match(/[\w-]+/g) ?? [])
  const betweenActions = templates.flatMap((it) =>
    [...it.matchAll(/(?<=\}\})\s*([\w.-]+)\s*(?=\{\{)/g)].map(([, word = '']) => word),
  )
  return [
    ...nearLookups,
    ...betweenActions,
    ...templates.flatMap(actionsIn).flatMap(stringsInCode),
    ...stringsIn(defaultsOf(chart)),
  ]
})

/** Every `lookup` finds an object, whose data has each key that the chart might ask for. */
export function withLookupsFound(guess: Guess, chart: Chart): Guess {
  const keys = [...likelyDataKeysOf(chart), ...stringsIn(guess.values)].filter((it) => DATA_KEY.test(it))
  const data = Object.fromEntries(keys.map((key) => [key, 'Zm91bmQ=']))
  const metadata = { name: 'found', namespace: 'found', uid: 'found', labels: {}, annotations: {} }
  const fields = Object.fromEntries(['clusterIP', 'volumeName', 'storageClassName'].map((key) => [key, 'found']))
  const item = { metadata, spec: { ...fields, replicas: 7, selector: { matchLabels: {} } }, status: {} }
  return withEdits(forRerender(guess), { found: { ...item, data, items: [{ ...item, data: {} }] } })
}

/** It is undefined if the guess has no custom API to take away. */
export function withoutCustomApis(guess: Guess): Guess | undefined {
  const apis = [guess.edits.apiVersions ?? []].flat()
  const apiVersions = apis.filter((it) => BUILT_IN.test(it))
  return apiVersions.length < apis.length ? withEdits(forRerender(guess), { apiVersions }) : undefined
}

export const withAllApis = (guess: Guess): Guess => withEdits(forRerender(guess), { apiVersions: 'all' })

export const withVersion = (guess: Guess, kubeVersion: string): Guess => ({ ...forRerender(guess), kubeVersion })

/** Removes these values, so that the chart's defaults apply. */
export function withoutValues(guess: Guess, paths: Path[]): Guess {
  const strip = (value: unknown, path: Path): unknown => {
    if (!isMapping(value)) return value
    const kept = Object.entries(value).filter(([key]) => !paths.some((it) => startsWith([...path, key], it)))
    return Object.fromEntries(kept.map(([key, it]) => [key, strip(it, [...path, key])]))
  }
  return { ...forRerender(guess), values: strip(guess.values, []) as Mapping }
}
