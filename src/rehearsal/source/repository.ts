/** Reads a checkout's history. Whatever git has to write goes to a temporary folder, never to the checkout. */
import { copyFileSync, existsSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import type { RunContext } from '../../context.ts'
import { GIT_VARIABLES } from '../../repo/git.ts'
import { runProgram } from '../../repo/program.ts'
import { realPath, relativePath } from '../../repo/text.ts'
import { type Files, sameContent } from './files.ts'

const FETCH_LIMIT_MS = 30_000
const NOTHING_ELSE = ['--no-tags', '--no-auto-gc', '--no-recurse-submodules', '--no-filter']
const REGULAR_FILE = /^100\d+ blob \w+\t/
const entriesOf = (output: string): string[] => output.split('\0').filter(Boolean)

export class Repository {
  readonly #context: RunContext
  readonly #root: string
  readonly #scratch: string
  /** The path of `source-root` in the repository. */
  #prefix = ''
  #gitFolder = ''
  #env: NodeJS.ProcessEnv = { GIT_NO_LAZY_FETCH: '1', GIT_TERMINAL_PROMPT: '0', GIT_LFS_SKIP_SMUDGE: '1' }

  private constructor(context: RunContext, root: string, scratch: string) {
    this.#context = context
    this.#root = root
    this.#scratch = scratch
  }

  static async open(context: RunContext, root: string, scratch: string): Promise<Repository | undefined> {
    const repository = new Repository(context, root, scratch)
    const [gitFolder, prefix = ''] =
      (await repository.git(['rev-parse', '--git-common-dir', '--show-prefix']))?.split('\n') ?? []
    if (gitFolder === undefined) return undefined
    repository.#gitFolder = resolve(root, gitFolder)
    repository.#prefix = prefix
    return repository
  }

  /** Git's output, or nothing if it failed. */
  async git(args: string[], options: { env?: NodeJS.ProcessEnv; stdin?: string; timeLimitMs?: number } = {}) {
    const { signal } = this.#context
    // In a container job the checkout belongs to another user. A split index would be written into the checkout.
    const settings = ['-c', 'safe.directory=*', '-c', 'core.splitIndex=false']
    const env = { ...this.#env, ...options.env }
    const { code, stdout } = await runProgram('git', [...settings, ...args], {
      cwd: this.#root,
      inherit: GIT_VARIABLES,
      signal,
      ...options,
      env,
    })
    signal.throwIfAborted()
    return code === 0 ? stdout : undefined
  }

  /** What `git add --all` would commit. */
  async listFiles(): Promise<string[]> {
    return entriesOf((await this.git(['ls-files', '-z', '--cached', '--others', '--exclude-standard'])) ?? '')
  }

  /** Asks `origin` for each list of commits or refs in turn, until it gives one. */
  async fetch(wishes: string[][], depthOf: (wish: string[]) => number): Promise<void> {
    // The checkout's settings say where `origin` is, and how to reach it.
    const where = [`--git-dir=${await this.#clone()}`, '-c', `include.path=${join(this.#gitFolder, 'config')}`]
    const deadline = performance.now() + FETCH_LIMIT_MS
    const env = { ...this.#credentials(), GIT_SHALLOW_FILE: undefined }
    for (const wish of wishes) {
      const args = [...where, 'fetch', ...NOTHING_ELSE, `--depth=${depthOf(wish)}`, '--', 'origin', ...wish]
      if ((await this.git(args, { env, timeLimitMs: Math.max(deadline - performance.now(), 0) })) !== undefined) break
    }
  }

  /** The files of a commit. Those that are the same in the checkout are not written out again. */
  async filesAt(commit: string, checkout: Files): Promise<Files | undefined> {
    const env = { GIT_INDEX_FILE: join(this.#scratch, `${commit}.index`) }
    const [tree, differing] = await Promise.all([
      this.git(['ls-tree', '-r', '-z', commit]),
      this.git(['diff-index', '-z', '--name-only', '--relative', commit, '--']),
      this.git(['read-tree', '--no-sparse-checkout', commit], { env }),
    ])
    if (tree === undefined || differing === undefined) return undefined
    const paths = entriesOf(tree).flatMap((entry) => (REGULAR_FILE.test(entry) ? entry.replace(REGULAR_FILE, '') : []))
    const suspects = new Set(entriesOf(differing))
    const stdin = paths.filter((path) => suspects.has(path)).join('\0')
    const folder = join(this.#scratch, commit)
    const written = await this.git(['checkout-index', '-f', '-z', '--stdin', `--prefix=${folder}/`], { env, stdin })
    if (written === undefined) return undefined

    const named = relativePath(realPath(this.#context.workflow.workspace, '.'), this.#root)
    const files: Files = new Map()
    for (const path of paths) {
      const present = checkout.get(path)
      const old = suspects.has(path) ? { name: join(named, path), disk: join(folder, this.#prefix, path) } : present
      if (old) files.set(path, present && sameContent(present, old) ? present : old)
    }
    return files
  }

  /** A temporary repository to fetch into. From now on it and the checkout see each other's objects. */
  async #clone(): Promise<string> {
    const clone = join(this.#scratch, 'clone.git')
    if (existsSync(clone)) return clone
    await this.git(['init', '--bare', '--template=', clone])
    if (existsSync(join(this.#gitFolder, 'shallow')))
      copyFileSync(join(this.#gitFolder, 'shallow'), join(clone, 'shallow'))
    const stores = [clone, this.#gitFolder].map((folder) => JSON.stringify(join(folder, 'objects')))
    this.#env.GIT_ALTERNATE_OBJECT_DIRECTORIES = stores.join(delimiter)
    this.#env.GIT_SHALLOW_FILE = join(clone, 'shallow')
    return clone
  }

  /** A checkout made with `persist-credentials: false` has none of its own. The token goes to this repository alone. */
  #credentials(): NodeJS.ProcessEnv {
    const { settings, workflow } = this.#context
    const url = workflow.runUrl?.split('/actions/runs/')[0]
    if (!url || !settings.githubToken) return {}
    const key = `http.${url}.extraheader`
    const header = `Authorization: Basic ${btoa(`x-access-token:${settings.githubToken}`)}`
    // The empty value drops the checkout's own header, since GitHub refuses two.
    const reset = { GIT_CONFIG_KEY_0: key, GIT_CONFIG_VALUE_0: '' }
    return { GIT_CONFIG_COUNT: '2', ...reset, GIT_CONFIG_KEY_1: key, GIT_CONFIG_VALUE_1: header }
  }
}
