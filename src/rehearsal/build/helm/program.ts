/** Runs the helm program, which is given no network to ask, no cluster, no plugins and none of our environment. */
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { availableParallelism, devNull } from 'node:os'
import { join } from 'node:path'
import { runProgram } from '../../../repo/program.ts'
import type { Mapping } from '../../../repo/values.ts'
import { missing, NoRenderError, skipped } from './result.ts'
import { leavesOf } from './trees.ts'
import { toYaml } from './yaml.ts'

const MAX_SECONDS = 20
const MAX_OUTPUT_MIB = 32
/** Flux takes no version of fewer than three numbers. */
const SEMVER = /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/

export const isVersion = (text: string): boolean => SEMVER.test(text)

interface TemplateOptions {
  /** The chart's folder. */
  folder: string
  releaseName: string
  namespace: string
  isUpgrade: boolean
  values: Mapping
  kubeVersion: string
  apiVersions: string[]
}

type Printed = { output: string } | { error: string }

/** Helm reads every number of a values file as a float, so integers are set a second time. */
function integerFlagsOf(values: Mapping): string[] {
  return leavesOf(values).flatMap(([path, value]) => {
    if (typeof value !== 'bigint') return []
    const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step.replace(/\W/gu, '\\$&')}`))
    return `--set=${steps.join('').slice(1)}=${value}`
  })
}

export class Helm {
  readonly #scratch: string
  readonly #signal: AbortSignal
  #freeSlots = availableParallelism()
  readonly #waiting: (() => void)[] = []
  /** Folders of charts that went past a limit. The other releases of such a chart don't each wait for it again. */
  readonly #overLimit = new Map<string, NoRenderError>()

  constructor(scratch: string, signal: AbortSignal) {
    this.#scratch = scratch
    this.#signal = signal
  }

  template(options: TemplateOptions): Promise<Printed> {
    const { folder, releaseName, namespace, isUpgrade, values, kubeVersion, apiVersions } = options
    const flags = [
      `--namespace=${namespace}`,
      `--is-upgrade=${isUpgrade}`,
      '--include-crds',
      '--values=-',
      ...integerFlagsOf(values),
      `--kube-version=${kubeVersion}`,
      ...apiVersions.map((it) => `--api-versions=${it}`),
    ]
    return this.#run(['template', ...flags, '--', releaseName, folder], folder, toYaml(values))
  }

  /** The highest version that meets a range. Helm is asked with an index of just these versions. */
  async highest(versions: string[], range: string): Promise<string | undefined> {
    const folder = mkdtempSync(join(this.#scratch, 'versions-'))
    const chart = versions
      .filter(isVersion)
      .map((version) => ({ apiVersion: 'v2', name: 'chart', version, urls: ['chart.tgz'] }))
    mkdirSync(join(folder, 'cache'))
    writeFileSync(join(folder, 'cache/all-index.yaml'), JSON.stringify({ apiVersion: 'v1', entries: { chart } }))
    writeFileSync(join(folder, 'repositories.yaml'), JSON.stringify({ repositories: [{ name: 'all' }] }))
    const files = ['--repository-config=repositories.yaml', '--repository-cache=cache']
    const printed = await this.#run(['search', 'repo', ...files, '--output=json', `--version=${range}`], folder)
    if ('output' in printed) return JSON.parse(printed.output)[0]?.version
    if (printed.error.includes('constraint')) throw missing(`${range} is neither a version nor a range of versions.`)
    throw skipped('the helm on PATH could not choose a version of its chart')
  }

  /** At most one helm runs for each core. */
  async #run(args: string[], folder: string, stdin?: string): Promise<Printed> {
    if (this.#freeSlots-- <= 0) await new Promise<void>((start) => this.#waiting.push(start))
    try {
      return await this.#start(args, folder, stdin)
    } finally {
      this.#freeSlots++
      this.#waiting.shift()?.()
    }
  }

  async #start(args: string[], folder: string, stdin?: string): Promise<Printed> {
    if (this.#overLimit.has(folder)) throw this.#overLimit.get(folder)
    const home = join(this.#scratch, 'helm-home')
    const isolated = { HOME: home, HELM_CONFIG_HOME: home, HELM_CACHE_HOME: home, HELM_PLUGINS: home }
    const { end, code, stdout, stderr } = await runProgram('helm', args, {
      cwd: folder,
      // Collecting garbage less often saves a fifth of a short run.
      env: { ...isolated, HELM_NO_PLUGINS: '1', KUBECONFIG: devNull, GOGC: '400' },
      stdin,
      signal: this.#signal,
      timeLimitMs: MAX_SECONDS * 1000,
      outputLimitBytes: MAX_OUTPUT_MIB * 2 ** 20,
    })
    this.#signal.throwIfAborted()
    if (code === 0) return { output: stdout }
    if (end === 'missing') throw new NoRenderError({ skipped: 'helm is not on PATH', helmMissing: true })
    const excess = {
      'too-slow': `takes over ${MAX_SECONDS} seconds to render`,
      'too-much-output': `renders over ${MAX_OUTPUT_MIB} MiB`,
    }[end as string]
    if (excess) {
      this.#overLimit.set(folder, skipped(`its chart ${excess}`))
      throw this.#overLimit.get(folder)
    }
    // Warnings come before the error. A crash, or a program that is too old, says nothing of the change.
    const error = /^Error: (?!unknown (?:flag|command))(.*)/ms.exec(stderr)?.[1]
    if (!error) throw skipped('the helm on PATH crashed, or is older than version 3')
    return {
      error: error
        .replace(/\s*Use --debug flag.*/, '')
        .replaceAll(folder, '.')
        .trim(),
    }
  }
}
