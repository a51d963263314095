/** A temporary Git repository. It borrows a checkout's objects and takes all that git writes, so the checkout stays as it is. */
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'
import type { RunContext } from '../../context.ts'
import { GIT_VARIABLES, NETWORK_PROTOCOLS } from '../../repo/git.ts'
import { type ProgramOptions, runProgram } from '../../repo/program.ts'

/** This limits all the fetches of one store together. */
const FETCH_LIMIT_MS = 45_000
const FETCH_NOTHING_ELSE = ['--no-tags', '--no-auto-gc', '--no-recurse-submodules', '--no-filter']
const SETTINGS = [
  // In a container job the checkout belongs to another user.
  'safe.directory=*',
  // These would write into the checkout, run its programs, or refuse a file for its line ends.
  ...['core.splitIndex=false', 'core.fsmonitor=', `core.hooksPath=${devNull}`, 'core.safecrlf=false'],
  'core.looseCompression=0',
].flatMap((setting) => ['-c', setting])

/** How many commits are fetched to find one that can't be asked for by itself. */
export const HISTORY_DEPTH = 200
export const ALL_BRANCHES = '+refs/heads/*:refs/remotes/origin/*'

export interface TreeEntry {
  /** The path from the top of the repository. */
  path: string
  type: 'file' | 'symlink' | 'submodule'
  id: string
  /** The blob's size, or NaN if a partial clone lacks it. */
  size: number
}

export type GitOptions = Pick<ProgramOptions, 'cwd' | 'env' | 'stdin' | 'timeLimitMs'>

export const splitAtZeros = (output = ''): string[] => output.split('\0').filter(Boolean)

/** Git's output, or nothing if it failed. */
export async function runGit({ signal }: RunContext, args: string[], options: GitOptions): Promise<string | undefined> {
  const env = { GIT_NO_LAZY_FETCH: '1', GIT_TERMINAL_PROMPT: '0', GIT_LFS_SKIP_SMUDGE: '1', ...options.env }
  const { code, stdout } = await runProgram('git', [...SETTINGS, ...args], {
    ...options,
    inherit: GIT_VARIABLES,
    env,
    signal,
  })
  signal.throwIfAborted()
  return code === 0 ? stdout : undefined
}

/** The checkout whose objects a store borrows. */
export interface BorrowedCheckout {
  /** The checkout's .git folder, whose settings say where `origin` is and how to reach it. */
  gitFolder: string
  objectFormat: string
}

export class ObjectStore {
  readonly folder: string
  /** With these variables, git sees the objects of both repositories, and writes to this one. */
  readonly env: NodeJS.ProcessEnv
  readonly #context: RunContext
  readonly #checkout: BorrowedCheckout
  #fetchMsLeft = FETCH_LIMIT_MS

  private constructor(context: RunContext, folder: string, checkout: BorrowedCheckout) {
    this.#context = context
    this.#checkout = checkout
    this.folder = folder
    this.env = { GIT_OBJECT_DIRECTORY: join(folder, 'objects'), GIT_SHALLOW_FILE: join(folder, 'shallow') }
  }

  static async create(context: RunContext, scratch: string, checkout: BorrowedCheckout): Promise<ObjectStore> {
    const folder = mkdtempSync(join(scratch, 'git-'))
    await runGit(context, ['init', '--bare', '--template=', `--object-format=${checkout.objectFormat}`], {
      cwd: folder,
    })
    for (const path of ['objects/info', 'info']) mkdirSync(join(folder, path), { recursive: true })
    writeFileSync(join(folder, 'objects/info/alternates'), `${join(checkout.gitFolder, 'objects')}\n`)
    // Flux converts no file as it checks it out.
    writeFileSync(join(folder, 'info/attributes'), '* -text -ident -filter !working-tree-encoding\n')
    const shallow = join(checkout.gitFolder, 'shallow')
    if (existsSync(shallow)) copyFileSync(shallow, join(folder, 'shallow'))
    return new ObjectStore(context, folder, checkout)
  }

  git(args: string[], options: GitOptions = {}): Promise<string | undefined> {
    return runGit(this.#context, [`--git-dir=${this.folder}`, ...args], { cwd: this.folder, ...options })
  }

  /** Says whether the server gave these commits, blobs or refs. A `url` stands in for `origin`, and is not trusted. */
  async fetch(wanted: string[], { depth, url }: { depth?: number; url?: string }): Promise<boolean> {
    const settings = ['-c', `include.path=${join(this.#checkout.gitFolder, 'config')}`]
    // With no depth it fetches blobs, which the server would leave out if told that we have their commit.
    const extent = depth ? ['fetch', `--depth=${depth}`] : ['-c', 'fetch.negotiationAlgorithm=noop', 'fetch']
    const env = { ...this.#credentials(), GIT_ALLOW_PROTOCOL: url && NETWORK_PROTOCOLS }
    const start = performance.now()
    const args = [...settings, ...extent, ...FETCH_NOTHING_ELSE, '--', url ?? 'origin', ...wanted]
    const output = await this.git(args, { env, timeLimitMs: Math.max(this.#fetchMsLeft, 0) })
    this.#fetchMsLeft -= performance.now() - start
    return output !== undefined
  }

  /** All that a commit or a tree holds below a folder. Nothing, if the store lacks it. */
  async list(tree: string, folder = ''): Promise<TreeEntry[] | undefined> {
    const output = await this.git(['--literal-pathspecs', 'ls-tree', '-r', '-z', '--long', tree, '--', folder || '.'])
    if (output === undefined) return undefined
    return splitAtZeros(output).map((line) => {
      const tab = line.indexOf('\t')
      const [mode, , id = '', size] = line.slice(0, tab).split(/ +/)
      const type = mode === '160000' ? 'submodule' : mode === '120000' ? 'symlink' : 'file'
      return { path: line.slice(tab + 1), type, id, size: Number(size) }
    })
  }

  /**
   * Writes files into a new folder, which it gives. They are the blobs as they stand, unless `git` is a checkout's,
   * which converts them as its attributes say.
   */
  async write(entries: TreeEntry[], git?: ObjectStore['git']): Promise<string | undefined> {
    const folder = mkdtempSync(join(this.folder, 'files-'))
    if (entries.length === 0) return folder
    const env = { GIT_INDEX_FILE: `${folder}.index` }
    const run = git ?? ((args, options) => this.git([`--work-tree=${folder}`, ...args], { ...options, cwd: folder }))
    const stdin = entries.map(({ id, path }) => `100644 ${id}\t${path}\0`).join('')
    const checkOut = async () =>
      (await run(['checkout-index', '--all', '--force', `--prefix=${folder}/`], { env })) !== undefined
    if ((await run(['update-index', '-z', '--index-info'], { env, stdin })) === undefined) return undefined
    // A partial clone lacks the blobs that were never checked out.
    const fetchBlobs = () => this.fetch([...new Set(entries.map(({ id }) => id))], {})
    return (await checkOut()) || ((await fetchBlobs()) && (await checkOut())) ? folder : undefined
  }

  /** A checkout made with `persist-credentials: false` has none of its own. The token goes to this repository alone. */
  #credentials(): NodeJS.ProcessEnv {
    const { settings, workflow } = this.#context
    const url = workflow.runUrl?.split('/actions/runs/')[0]
    if (!url || !settings.githubToken) return {}
    const header = `Authorization: Basic ${btoa(`x-access-token:${settings.githubToken}`)}`
    // These come after the job's own settings. The empty value drops the checkout's header, since GitHub refuses two.
    const first = Number(process.env.GIT_CONFIG_COUNT) || 0
    const variables = ['', header].flatMap((value, index) => [
      [`GIT_CONFIG_KEY_${first + index}`, `http.${url}.extraheader`],
      [`GIT_CONFIG_VALUE_${first + index}`, value],
    ])
    return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(first + 2) }
  }
}
