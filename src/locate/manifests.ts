/** The manifests of a repository. Each file is parsed once, however many findings ask for it. */
import { posix } from 'node:path'
import type { ObjectRef } from '../findings.ts'
import { append } from '../lists.ts'
import { oncePer } from '../once.ts'
import { resolveIn } from '../repo/kustomize.ts'
import { KUSTOMIZE_GROUP, type KubernetesObject, manifestOf, nameOf, objectsOf } from '../repo/manifest.ts'
import { isKustomizationFile, isYamlFile } from '../repo/tree.ts'
import { stringsIn } from '../repo/values.ts'
import { type Document, parseDocuments, type Unparsed } from '../repo/yaml.ts'
import { UsageError } from '../usage-error.ts'

const VARIABLE = /\$\{[^}]*\}/g

/** A file that is too large or can't be read has no line to offer, and the finding stands without one. */
export function unlessRefused<Value>(read: () => Value, otherwise: Value): Value {
  try {
    return read()
  } catch (error) {
    if (error instanceof UsageError) return otherwise
    throw error
  }
}

/** Whether a name may be what a build made of the written one, with a prefix, a suffix or variables. */
export function mayBecome(written: string, name: string): boolean {
  return written.split(VARIABLE).every((part) => name.includes(part))
}

export class Manifests {
  readonly textOf: (file: string) => string

  constructor(read: (file: string) => string) {
    this.textOf = oncePer((file) => unlessRefused(() => read(file), ''))
  }

  readonly documentsOf = oncePer((file: string): (Document | Unparsed)[] =>
    unlessRefused(() => [...parseDocuments(file, this.textOf(file))], []),
  )

  readonly objectsOf = oncePer((file: string): KubernetesObject[] =>
    this.documentsOf(file).flatMap((document) => ('value' in document ? objectsOf(manifestOf(file, document)) : [])),
  )

  readonly kustomizationsIn = oncePer((files: string[]) => files.filter(isKustomizationFile).flatMap(this.objectsOf))

  /** Only the files that mention a kind are parsed for it. */
  readonly #byKindAndName = oncePer((files: string[]) =>
    oncePer((kind: string) => {
      const byName = new Map<string, KubernetesObject[]>()
      const likely = files.filter((it) => (isYamlFile(it) || it.endsWith('.json')) && this.textOf(it).includes(kind))
      for (const object of likely.flatMap(this.objectsOf)) {
        const name = nameOf(object.value)
        if (name && object.type.kind === kind && object.type.group !== KUSTOMIZE_GROUP) append(byName, name, object)
      }
      return byName
    }),
  )

  /** The manifests and patches with an object's exact name. The index is kept for each array of files, so reuse it. */
  named({ group, kind, name }: ObjectRef, files: string[]): KubernetesObject[] {
    return (this.#byKindAndName(files)(kind).get(name) ?? []).filter(({ type }) => type.group === (group ?? type.group))
  }

  /** As `named`, or else those with the longest name that a build may have turned into the object's. */
  of(ref: ObjectRef, files: string[]): KubernetesObject[] {
    const exact = this.named(ref, files)
    if (exact.length > 0) return exact
    const written = [...this.#byKindAndName(files)(ref.kind).keys()].filter((name) => mayBecome(name, ref.name))
    const literalLength = (name: string) => name.replace(VARIABLE, '').length
    const [name = ''] = written.sort((a, b) => literalLength(b) - literalLength(a))
    return this.named({ ...ref, name }, files)
  }

  /** What each folder holds. A file has an entry too, which is empty. */
  readonly #contentsOf = oncePer((files: string[]) => {
    const contents = new Map<string, string[]>(files.map((file) => [file, []]))
    for (const path of contents.keys()) if (path !== '.') append(contents, posix.dirname(path), path)
    return contents
  })

  /** Whether a path is one of the files, or a folder above one. */
  has(path: string, files: string[]): boolean {
    return this.#contentsOf(files).has(path)
  }

  /** The files that a folder is built from: what its kustomization file names or, if it has none, all below it. */
  readonly builtFrom = oncePer((files: string[]) =>
    oncePer((folder: string): Set<string> => {
      const contents = this.#contentsOf(files)
      const reached = new Set([folder])
      for (const path of reached) {
        const inside = contents.get(path) ?? []
        const kustomization = inside.find(isKustomizationFile)
        // Any string of a kustomization file may be a path, or a generator's `key=path`.
        const strings = isKustomizationFile(path) ? stringsIn(this.objectsOf(path)[0]?.value) : []
        const named = strings.map((text) => resolveIn(posix.dirname(path), text.replace(/^[^=]*=/, '') || path))
        for (const next of kustomization ? [kustomization] : [...inside, ...named]) reached.add(next)
      }
      return new Set([...reached].filter((path) => contents.get(path)?.length === 0))
    }),
  )
}
