/** Reads the files of a checkout's commits, and of its working tree, as a source would serve them. */
import { existsSync, lstatSync } from 'node:fs'
import { join, posix } from 'node:path'
import type { RunContext } from '../../context.ts'
import type { FluxObject } from '../../flux/objects.ts'
import { realPath, relativePath } from '../../repo/text.ts'
import { at } from '../../repo/values.ts'
import { type Files, folderEntry, type SourceFile } from './files.ts'
import {
  ALL_BRANCHES,
  type GitOptions,
  HISTORY_DEPTH,
  ObjectStore,
  runGit,
  splitAtZeros,
  type TreeEntry,
} from './object-store.ts'
import { checkoutUnreadable, type GitPaths, gitPathsOf, writeWorkingTree } from './working-tree.ts'

/** Flux follows submodules no deeper. */
const MAX_SUBMODULE_DEPTH = 10

/** A commit, and where to look for its submodules. */
interface CommitInStore {
  store: ObjectStore
  commit: string
  /** Where its files go, from the top of the checkout. It is empty, or ends in a slash. */
  mount: string
  url?: string
  depth: number
}

/** A submodule's URL may be relative to that of its parent. */
function resolveUrl(url: string, parent = ''): string {
  const [, host = '', path = ''] = /^(\w+:\/\/[^/]*|[^/]*:|)(.*)/.exec(parent) ?? []
  return /^\.\.?\//.test(url) ? host + posix.join(path, url) : url
}

export class Repository {
  readonly store: ObjectStore
  /** The regular files of the working tree that `git add --all` would commit, by their paths from `source-root`. */
  readonly onDisk: Files = new Map()
  readonly #context: RunContext
  readonly #scratch: string
  readonly #paths: GitPaths
  /** The path of `source-root` in the workspace. */
  readonly #rootName: string
  #workingTree = ''
  /** By the path from `source-root`, with the size on disk. A sparse checkout lacks some files. */
  readonly #staged = new Map<string, TreeEntry & { sizeOnDisk?: number }>()
  /** By path and id, so that a file which two commits share is one value. */
  readonly #written = new Map<string, SourceFile>()
  readonly #submoduleStores = new Map<string, ObjectStore>()

  private constructor(context: RunContext, scratch: string, paths: GitPaths, store: ObjectStore, rootName: string) {
    this.#context = context
    this.#scratch = scratch
    this.#paths = paths
    this.store = store
    this.#rootName = rootName
  }

  /** Nothing, if Git does not track `root`. */
  static async open(context: RunContext, root: string, scratch: string): Promise<Repository | undefined> {
    const paths = await gitPathsOf(context, root)
    if (!paths) return undefined
    const rootName = relativePath(realPath(context.workflow.workspace, '.'), root)
    const repository = new Repository(
      context,
      scratch,
      paths,
      await ObjectStore.create(context, scratch, paths),
      rootName,
    )
    await repository.#readWorkingTree(root)
    return repository.#staged.size > 0 ? repository : undefined
  }

  /** Runs git in the checkout, where it also sees what was fetched. Gives its output, or nothing if it failed. */
  git(args: string[], options: GitOptions = {}): Promise<string | undefined> {
    return runGit(this.#context, args, {
      cwd: this.#paths.top,
      ...options,
      env: { ...this.store.env, ...options.env },
    })
  }

  /** The files that a commit of the working tree would have. */
  async workingFiles(sources: FluxObject[]): Promise<Files> {
    return (await this.filesAt(this.#workingTree, sources)) ?? checkoutUnreadable()
  }

  /** The files of a commit. Only those that are not on disk as Flux would have them are written out. */
  async filesAt(commit: string, sources: FluxObject[]): Promise<Files | undefined> {
    const entries =
      commit === this.#workingTree ? [...this.#staged.values()] : await this.store.list(commit, this.#paths.prefix)
    return entries && this.#filesOf(entries, { store: this.store, commit, mount: '', depth: 0 }, sources)
  }

  async #readWorkingTree(root: string): Promise<void> {
    const { prefix } = this.#paths
    this.#workingTree = await writeWorkingTree(this.git.bind(this), this.#paths, this.store.folder)
    for (const entry of (await this.store.list(this.#workingTree, prefix)) ?? checkoutUnreadable()) {
      const path = entry.path.slice(prefix.length)
      const disk = join(root, path)
      const stats = entry.type === 'file' ? lstatSync(disk, { throwIfNoEntry: false }) : undefined
      this.#staged.set(path, { ...entry, sizeOnDisk: stats?.size })
      if (stats?.isFile()) this.onDisk.set(path, { name: this.#nameOf(path), disk })
    }
  }

  async #filesOf(entries: TreeEntry[], from: CommitInStore, sources: FluxObject[]): Promise<Files | undefined> {
    // Flux takes a Git repository's blobs. Any other artifact is packed from a checkout, whose files Git has converted.
    const wantsBlobs = sources.every(({ kind }) => kind === 'GitRepository')
    const pathOf = (entry: TreeEntry) => (from.mount + entry.path).slice(this.#paths.prefix.length)
    const keyOf = (entry: TreeEntry) => `${pathOf(entry)}\0${entry.id}\0${wantsBlobs}`
    const files: Files = new Map()
    const toWrite: TreeEntry[] = []

    for (const entry of entries) {
      const path = pathOf(entry)
      if (entry.type === 'submodule') {
        const inside = await this.#submoduleFiles(entry, from, sources)
        files.set(path, this.#folder(path, inside ? 'submodule' : 'unread-submodule', entry.id))
        for (const [inner, file] of inside ?? []) files.set(inner, file)
      } else if (entry.type === 'symlink') {
        // Flux leaves a symlink out of the artifact, but not its folder.
        const folder = posix.dirname(path)
        if (folder !== '.' && `${this.#paths.prefix}${folder}/` !== from.mount)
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

    const folder = await from.store.write(toWrite, wantsBlobs || from.mount ? undefined : this.git.bind(this))
    if (!folder) return undefined
    for (const entry of toWrite) {
      const file = { name: this.#nameOf(pathOf(entry)), disk: join(folder, entry.path) }
      this.#written.set(keyOf(entry), file)
      files.set(pathOf(entry), file)
    }
    return files
  }

  /** Nothing, if no source has a submodule's files, or they can't be had. */
  async #submoduleFiles(
    { path, id }: TreeEntry,
    parent: CommitInStore,
    sources: FluxObject[],
  ): Promise<Files | undefined> {
    const mount = `${parent.mount}${path}/`
    const folder = join(this.#paths.top, mount)
    const isCheckedOut = existsSync(join(folder, '.git'))
    const isWanted = ({ kind, spec }: FluxObject) =>
      kind === 'GitRepository' ? at(spec, 'recurseSubmodules') : isCheckedOut
    if (!sources.some(isWanted) || parent.depth >= MAX_SUBMODULE_DEPTH) return undefined

    const own = isCheckedOut ? await gitPathsOf(this.#context, folder) : undefined
    const store =
      this.#submoduleStores.get(mount) ?? (await ObjectStore.create(this.#context, this.#scratch, own ?? this.#paths))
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

  async #submoduleUrl(path: string, { store, commit, url }: CommitInStore): Promise<string | undefined> {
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
}
