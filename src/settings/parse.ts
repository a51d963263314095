import { type CheckName, CLUSTER_CHECKS, DEPLOY_CHECKS } from '../findings.ts'
import { UsageError } from '../usage-error.ts'
import { INPUTS, type Input, type InputName, type TypedInputs } from './inputs.ts'
import type { Selection, Settings } from './settings.ts'
import { BadEntry } from './values.ts'

type Parsed<Name extends InputName> =
  | NonNullable<ReturnType<(typeof INPUTS)[Name]['value']['parse']>>
  | ((typeof INPUTS)[Name] extends { default: string } ? never : undefined)

const LONGEST_QUOTE = 200

const CONFLICTS: { check: CheckName; excludes: readonly CheckName[]; why: string }[] = [
  { check: 'render', excludes: ['rehearse'], why: 'A rehearsal includes all that render does, so choose one.' },
  { check: 'render', excludes: CLUSTER_CHECKS, why: 'render asks no cluster, so give it a step of its own.' },
  {
    check: 'rehearse',
    excludes: DEPLOY_CHECKS,
    why: 'A rehearsal comes before the merge and a deploy is judged after the push, so give each a step of its own.',
  },
]

export interface ParsedSettings {
  /** A bad value has its default here, so that the failure can still be reported as the other inputs ask. */
  settings: Settings
  /** This error names every bad value. If it is set, no check may run. */
  error?: UsageError
}

export function parseSettings(typed: TypedInputs): ParsedSettings {
  const problems = new Map<InputName, string>()

  function read<Name extends InputName>(name: Name): Parsed<Name> {
    const input: Input = INPUTS[name]
    const text = typed[name]?.trim()
    if (text) {
      const result = parse(input, text)
      if (!(result instanceof BadEntry)) return result as Parsed<Name>
      problems.set(name, describe(name, result))
    }
    return (input.default && input.value.parse(input.default)) as Parsed<Name>
  }

  const everything: Selection = { include: [], exclude: [] }
  const checks = read('checks')
  const settings: Settings = {
    checks: checks.chosen,
    namedChecks: checks.named,
    warnOnly: read('warn-only') ?? [],
    paths: read('path'),
    excludePaths: read('exclude-paths') ?? [],
    gateMarker: read('gate-marker'),
    gateWarnDays: read('gate-warn-days'),
    gateFailDays: read('gate-fail-days'),
    gateActive: read('gate-active'),
    clusterPaths: read('cluster-path') ?? [],
    base: read('base'),
    kubeVersion: read('kube-version'),
    apiVersions: read('api-versions') ?? [],
    registries: read('registries') ?? everything,
    kubeconfig: read('kubeconfig'),
    context: read('context'),
    source: read('source'),
    sourceRoot: read('source-root'),
    revision: read('revision'),
    kustomizations: read('kustomizations') ?? everything,
    helmReleases: read('helm-releases') ?? everything,
    timeoutMs: read('timeout'),
    observeMs: read('observe'),
    logLines: read('log-lines'),
    retryWindowMs: read('retry-window'),
    retryIntervalMs: read('retry-interval'),
    retryAlso: read('retry-also') ?? [],
    requestReconcile: read('request-reconcile'),
    retired: read('retired'),
    sweepRetired: read('sweep-retired'),
    comment: read('comment'),
    commentKey: read('comment-key'),
    githubToken: read('github-token') ?? (process.env.GITHUB_TOKEN || undefined),
  }

  // The default of gate-warn-days gives way to a lower gate-fail-days. The runner passes a default as if it were typed.
  if (String(settings.gateWarnDays) === INPUTS['gate-warn-days'].default) {
    settings.gateWarnDays = Math.min(settings.gateWarnDays, settings.gateFailDays)
  }
  const { gateWarnDays, gateFailDays } = settings
  if (gateWarnDays > gateFailDays && !problems.has('gate-warn-days') && !problems.has('gate-fail-days')) {
    problems.set(
      'gate-warn-days',
      `The input gate-warn-days (${gateWarnDays}) exceeds gate-fail-days (${gateFailDays}). ` +
        `It accepts a whole number of days from 0 to ${gateFailDays}.`,
    )
  }

  if (settings.observeMs >= settings.timeoutMs && !problems.has('timeout')) {
    problems.set('observe', 'The input observe is not shorter than timeout, which limits the whole run.')
  }

  const conflict = conflictAmong(checks.chosen)
  if (conflict) problems.set('checks', conflict)

  if (problems.size === 0) return { settings }
  const advice = `Correct ${[...problems.keys()].join(', ')} and run it again.`
  return { settings, error: new UsageError('input-invalid', [...problems.values()].join(' '), advice) }
}

function conflictAmong(chosen: CheckName[]): string | undefined {
  for (const { check, excludes, why } of CONFLICTS) {
    const others = excludes.filter((other) => chosen.includes(other))
    if (chosen.includes(check) && others.length > 0) {
      return `The input checks has ${check} together with ${others.join(', ')}. ${why}`
    }
  }
  return undefined
}

function parse({ value }: Input, text: string): unknown {
  try {
    return value.parse(text) ?? new BadEntry(text)
  } catch (error) {
    if (error instanceof BadEntry) return error
    throw error
  }
}

function describe(name: InputName, { entry, suggestion }: BadEntry): string {
  const { value, secret }: Input = INPUTS[name]
  const quoted = secret ? '' : `: ${JSON.stringify(entry.slice(0, LONGEST_QUOTE))}`
  const hint = suggestion ? ` Did you mean ${suggestion}?` : ''
  return `The input ${name} has a bad value${quoted}. It accepts ${value.accepts}.${hint}`
}
