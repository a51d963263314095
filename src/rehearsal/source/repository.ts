/** Reads the files of a checkout's commits, and of its working tree, as a source would serve them. */
import { createHash } from 'node:crypto'
import { cpSync, existsSync, lstatSync, readFileSync } from 'node:fs'
import { join, posix, resolve } from 'node:path'
import type { RunContext } from '../../context.ts'
import type { FluxObject } from '../../flux/objects.ts'
import { realPath, relativePath } from '../../repo/text.ts'
import { at } from '../../repo/values.ts'
import { UsageError } from '../../usage-error.ts'
import { type Files, folderEntry, type SourceFile } from './files.ts'
import {
  ALL_BRANCHES,
  type GitOptions,
  HISTORY_DEPTH,
  type Lender,
  ObjectStore,
  runGit,
  splitAtZeros,
  type TreeEntry,
} from './object-store.ts'

/** Flux follows submodules no deeper. */
const MAX_SUBMODULE_DEPTH = 10

/** A commit, and where to look for its submodules. */
interface Origin {
  store: ObjectStore
  commit: string
  /** Where its files go, from the top of the checkout. It is empty, or ends in a slash. */
  mount: string
  url?: string
  depth: number
}

async function locate(context: RunContext, cwd: string) {
  const args = [
    'rev-parse',
    '--git-common-dir',
    '--git-path',
    'index',
    '--show-object-format',
    '--show-toplevel',
    '--show-prefix',
  ]
  const [gitFolder, index = '', objectFormat = '', top = '', prefix = ''] =
    (await runGit(context, args, { cwd }))?.split('\n') ?? []
  if (gitFolder === undefined) return undefined
  return { gitFolder: resolve(cwd, gitFolder), index: resolve(cwd, index), objectFormat, top, prefix }
}

/** `prefix` is the path of `source-root` from the `top`. It is empty, or ends in a slash. */
type Location = Lender & { index: string; top: string; prefix: string }

/** A submodule's URL may be relative to that of its parent. */
function resolveUrl(url: string, parent = ''): string {
  const [, host = '', path = ''] = /^(\w+:\/\/[^/]*|[^/]*:|)(.*)/.exec(parent) ?? []
  return /^\.\.?\//.test(url) ? host + posix.join(path, url) : url
}

function blobIdOf(file: string, objectFormat: string): string | undefined {
  if (!existsSync(file) || !lstatSync(file).isFile()) return undefined
  const bytes = readFileSync(file)
  return createHash(objectFormat).update(`blob ${bytes.length}\0`).update(bytes).digest('hex')
}

export class Repository {
  readonly store: ObjectStore
  /** The regular files of the working tree that `git add --all` would commit, by their paths from `source-root`. */
  readonly onDisk: Files = new Map()
  readonly #context: RunContext
  readonly #scratch: string
  readonly #location: Location
  /** The path of `source-root` in the workspace. */
  readonly #rootName: string
  #workingTree = ''
  /** By the path from `source-root`, with the size on disk. A sparse checkout lacks some files. */
  readonly #staged = new Map<string, TreeEntry & { sizeOnDisk?: number }>()
  /** By path and id, so that a file which two commits share is one value. */
  readonly #written = new Map<string, SourceFile>()
  readonly #submoduleStores = new Map<string, ObjectStore>()

  private constructor(context: RunContext, scratch: string, location: Location, store: ObjectStore, rootName: string) {
    this.#context = context
    this.#scratch = scratch
    this.#location = location
    this.store = store
    this.#rootName = rootName
  }

  /** Nothing, if Git does not track `root`. */
  static async open(context: RunContext, root: string, scratch: string): Promise<Repository | undefined> {
    const location = await locate(context, root)
    if (!location) return undefined
    const rootName = relativePath(realPath(context.workflow.workspace, '.'), root)
    const repository = new Repository(
      context,
      scratch,
      location,
      await ObjectStore.create(context, scratch, location),
      rootName,
    )
    await repository.#readWorkingTree(root)
    return repository.#staged.size > 0 ? repository : undefined
  }

  /** Runs git in the checkout, where it also sees what was fetched. Gives its output, or nothing if it failed. */
  git(args: string[], options: GitOptions = {}): Promise<string | undefined> {
    return runGit(this.#context, args, {
      cwd: this.#location.top,
      ...options,
      env: { ...this.store.env, ...options.env },
    })
  }

  /** The files that a commit of the working tree would have. */
  async workingFiles(sources: FluxObject[]): Promise<Files> {
    return (await this.filesAt(this.#workingTree, sources)) ?? this.#unreadable()
  }

  /** The files of a commit. Only those that are not on disk as Flux would have them are written out. */
  async filesAt(commit: string, sources: FluxObject[]): Promise<Files | undefined> {
    const entries =
      commit === this.#workingTree ? [...this.#staged.values()] : await this.store.list(commit, this.#location.prefix)
    return entries && this.#filesOf(entries, { store: this.store, commit, mount: '', depth: 0 }, sources)
  }

  /** Does what `git add --all` does, to a copy of the index, and gives the tree. Git hashes only what looks edited. */
  async #writeWorkingTree(root: string): Promise<string> {
    const { index, top, objectFormat } = this.#location
    const env = { GIT_INDEX_FILE: join(this.store.folder, 'working.index') }
    const git = async (args: string[], stdin: string[] = []) =>
      (await this.git(args, { cwd: root, env, stdin: stdin.map((line) => `${line}\0`).join('') })) ?? this.#unreadable()
    // Git tells by the index's own time which files may have been edited in the same instant.
    if (existsSync(index)) cpSync(index, env.GIT_INDEX_FILE, { preserveTimestamps: true })
    const [edited = [], untracked = []] = await Promise.all([
      git(['ls-files', '-z', '--modified', '--stage', '--full-name']).then(splitAtZeros),
      git(['ls-files', '-z', '--others', '--exclude-standard']).then(splitAtZeros),
    ])
    if (edited.length > 0) await git(['add', '--update'])
    // A file that was committed against its attributes, such as one with CRLF under `text`, only looks edited.
    const untouched = edited.filter((entry) => {
      const [, id, path = ''] = /^100\d+ (\w+) 0\t(.*)/s.exec(entry) ?? []
      return id && id === blobIdOf(join(top, path), objectFormat)
    })
    if (untouched.length > 0) await git(['update-index', '-z', '--index-info'], untouched)
    // Another repository in the working tree is listed with a slash.
    const added = untracked.filter((path) => !path.endsWith('/'))
    if (added.length > 0) await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], added)
    return (await git(['write-tree', '--missing-ok'])).trim()
  }

  async #readWorkingTree(root: string): Promise<void> {
    const { prefix } = this.#location
    this.#workingTree = await this.#writeWorkingTree(root)
    for (const entry of (await this.store.list(this.#workingTree, prefix)) ?? this.#unreadable()) {
      const path = entry.path.slice(prefix.length)
      const disk = join(root, path)
      const stats = entry.type === 'file' ? lstatSync(disk, { throwIfNoEntry: false }) : undefined
      this.#staged.set(path, { ...entry, sizeOnDisk: stats?.size })
      if (stats?.isFile()) this.onDisk.set(path, { name: this.#nameOf(path), disk })
    }
  }

  async #filesOf(entries: TreeEntry[], origin: Origin, sources: FluxObject[]): Promise<Files | undefined> {
    // Flux takes a Git repository's blobs. Any other artifact is packed from a checkout, whose files Git has converted.
    const wantsBlobs = sources.every(({ kind }) => kind === 'GitRepository')
    const pathOf = (entry: TreeEntry) => (origin.mount + entry.path).slice(this.#location.prefix.length)
    const keyOf = (entry: TreeEntry) => `${pathOf(entry)}\0${entry.id}\0${wantsBlobs}`
    const files: Files = new Map()
    const toWrite: TreeEntry[] = []

    for (const entry of entries) {
      const path = pathOf(entry)
      if (entry.type === 'submodule') {
        const inside = await this.#submoduleFiles(entry, origin, sources)
        files.set(path, this.#folder(path, inside ? 'submodule' : 'unread-submodule', entry.id))
        for (const [inner, file] of inside ?? []) files.set(inner, file)
      } else if (entry.type === 'symlink') {
        // Flux leaves a symlink out of the artifact, but not its folder.
        const folder = posix.dirname(path)
        if (folder !== '.' && `${this.#location.prefix}${folder}/` !== origin.mount)
          files.set(folder, this.#folder(folder, 'plain'))
      } else {
        const staged = this.#staged.get(path)
        const onDisk = this.onDisk.get(path)
        // What a sparse checkout leaves out is left out of every commit.
        if (staged?.type === 'file' && !onDisk) continue
        // Converting a file changes its size, so none needs to be read.
        const isOnDisk = staged?.id === entry.id && (!wantsBlobs || staged.size === staged.sizeOnDisk)
        const file = isOnDisk ? onDisk : this.#written.get(keyOf(entry))
        if (file) files.set(path, file)
        else toWrite.push(entry)
      }
    }

    const folder = await origin.store.write(toWrite, wantsBlobs || origin.mount ? undefined : this.git.bind(this))
    if (!folder) return undefined
    for (const entry of toWrite) {
      const file = { name: this.#nameOf(pathOf(entry)), disk: join(folder, entry.path) }
      this.#written.set(keyOf(entry), file)
      files.set(pathOf(entry), file)
    }
    return files
  }

  /** Nothing, if no source has a submodule's files, or they can't be had. */
  async #submoduleFiles({ path, id }: TreeEntry, parent: Origin, sources: FluxObject[]): Promise<Files | undefined> {
    const mount = `${parent.mount}${path}/`
    const folder = join(this.#location.top, mount)
    const isCheckedOut = existsSync(join(folder, '.git'))
    const isWanted = ({ kind, spec }: FluxObject) =>
      kind === 'GitRepository' ? at(spec, 'recurseSubmodules') : isCheckedOut
    if (!sources.some(isWanted) || parent.depth >= MAX_SUBMODULE_DEPTH) return undefined

    const own = isCheckedOut ? await locate(this.#context, folder) : undefined
    const store =
      this.#submoduleStores.get(mount) ??
      (await ObjectStore.create(this.#context, this.#scratch, own ?? this.#location))
    this.#submoduleStores.set(mount, store)
    const url = await this.#submoduleUrl(path, parent)
    let entries = await store.list(id)
    if (!entries && (own || url)) {
      const from = { url: own ? undefined : url }
      // Some servers give out nothing but branches.
      if (!(await store.fetch([id], { ...from, depth: 1 })))
        await store.fetch([ALL_BRANCHES], { ...from, depth: HISTORY_DEPTH })
      entries = await store.list(id)
    }
    return entries && this.#filesOf(entries, { store, commit: id, mount, url, depth: parent.depth + 1 }, sources)
  }

  async #submoduleUrl(path: string, { store, commit, url }: Origin): Promise<string | undefined> {
    const listed = await store.git(['config', '-z', '--list', `--blob=${commit}:.gitmodules`])
    const settings = splitAtZeros(listed).map((setting) => setting.split('\n'))
    const [pathKey] = settings.find(([key, value]) => key?.endsWith('.path') && value === path) ?? []
    const [, typed] = settings.find(([key]) => key === pathKey?.replace(/path$/, 'url')) ?? []
    return typed && resolveUrl(typed, url ?? (await this.git(['config', 'remote.origin.url']))?.trim())
  }

  #folder(path: string, kind: NonNullable<SourceFile['folder']>, commit = ''): SourceFile {
    const key = `${path}\0${commit}\0${kind}`
    const entry = this.#written.get(key) ?? folderEntry(this.#nameOf(path), this.#scratch, kind, commit)
    this.#written.set(key, entry)
    return entry
  }

  #nameOf(path: string): string {
    return posix.join(this.#rootName, path)
  }

  #unreadable(): never {
    throw new UsageError(
      'path-unreadable',
      'Git cannot read the files of the checkout.',
      'Run `git add --all --dry-run` there to see why.',
    )
  }
}
