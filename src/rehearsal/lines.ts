/** Finds the line to blame, among the files that a layer is built from. */
import { posix } from 'node:path'
import type { Location, ObjectRef } from '../findings.ts'
import { refOf, refOfId, sourceIdOf } from '../flux/objects.ts'
import { resolveIn } from '../repo/kustomize.ts'
import { type KubernetesObject, manifestOf, nameOf, objectsOf } from '../repo/manifest.ts'
import { at, type Path, textOf, valueAt } from '../repo/values.ts'
import { parseDocuments } from '../repo/yaml.ts'
import { isBuilt, unsetVariableIn } from './build/builder.ts'
import { inputsOf, KUSTOMIZATION_FILES } from './build/inputs.ts'
import { couldBe, standInFor } from './build/unknown.ts'
import type { LayerPlan } from './plan.ts'
import type { Planned } from './planner.ts'
import type { Revisions } from './source/base.ts'
import { type Files, readFile, type SourceFile } from './source/files.ts'

const isKustomization = (path: string) => KUSTOMIZATION_FILES.includes(posix.basename(path))
const isYaml = (path: string) => /\.(ya?ml|json)$/.test(path) || isKustomization(path)

/** The manifests and patches that may be of an object: those of its very name, or else of a part of it. */
export function manifestsOf({ kind, namespace, name }: ObjectRef, files: Files): KubernetesObject[] {
  const ofKind = [...files]
    .filter(([path]) => isYaml(path))
    .flatMap(([, file]) =>
      [...parseDocuments(file.name, readFile(file), (text) => text.includes(kind))].flatMap((document) =>
        'value' in document ? objectsOf(manifestOf(file.name, document)) : [],
      ),
    )
    .filter(({ type }) => type.kind === kind)
  const named = (test: (own: string) => boolean) =>
    ofKind.filter(({ value }) => nameOf(value) && test(nameOf(value) as string))
  const exact = named((own) => own === name)
  const inNamespace = exact.filter(
    ({ value }) => (textOf(at(value, 'metadata', 'namespace')) ?? namespace) === namespace,
  )
  if (exact.length > 0) return inNamespace.length > 0 ? inNamespace : exact
  return named((own) => name.includes(own) || couldBe(own.replace(/\$\{[^}]*\}/g, standInFor('')), name))
}

function lineWith(files: SourceFile[], test: (line: string, file: SourceFile) => unknown): Location | undefined {
  for (const file of files) {
    const index = readFile(file)
      .split('\n')
      .findIndex((line) => !/^\s*#/.test(line) && test(line, file))
    if (index >= 0) return { file: file.name, line: index + 1 }
  }
  return undefined
}

export class Lines {
  readonly #planned: Planned
  readonly #base?: Map<string, SourceFile>

  constructor(planned: Planned, { base }: Revisions) {
    this.#planned = planned
    this.#base = base && new Map([...base.values()].map((file) => [file.name, file]))
  }

  /** The line of a field, in a file that the change edits if there is a choice. */
  ofObject(ref: ObjectRef, path: Path = ['metadata', 'name']): Location | undefined {
    const files = this.#filesOf(ref)
    const edited = new Set([...files.values()].filter((file) => this.#isEdited(file)).map(({ name }) => name))
    const rank = ({ file, value }: KubernetesObject) =>
      Number(edited.has(file)) + 2 * Number(valueAt(value, path) !== undefined)
    const [best] = manifestsOf(ref, files).sort((a, b) => rank(b) - rank(a))
    if (best)
      return { file: best.file, line: best.lineOf(valueAt(best.value, path.slice(0, 1)) ? path : ['metadata', 'name']) }
    // A generator makes it.
    const generators = [...files].filter(([it]) => isKustomization(it)).map(([, file]) => file)
    return lineWith(generators, (line) => ref.name.includes(/\bname: +["']?([\w.-]+)/.exec(line)?.[1] ?? '\0'))
  }

  /** What is removed has no line left. The nearest is where its layer's files were edited, or the layer itself. */
  ofRemoval(ref: ObjectRef, layer: string): Location | undefined {
    const { recipe, baseRecipe } = this.#planned.future.plans.get(layer) ?? {}
    const edited = [...(recipe?.inputs.files ?? [])].filter(([, file]) => this.#isEdited(file))
    const held = manifestsOf(ref, baseRecipe?.inputs.files ?? new Map()).map(({ file }) => file)
    const [, file] =
      edited.find(([, { name }]) => held.includes(name)) ?? edited.find(([path]) => isKustomization(path)) ?? []
    return file ? this.#firstEdit(file) : this.ofObject(refOfId(layer))
  }

  ofVariable({ recipe }: LayerPlan, name: string): Location | undefined {
    return lineWith([...recipe.inputs.files.values()], (line) => new RegExp(`\\$\\{${name}\\b`).test(line))
  }

  ofBuildError(plan: LayerPlan, message: string): Location | undefined {
    const { inputs, served, variables } = plan.recipe
    const inSpec = (...path: Path) => this.ofObject(refOf(plan.layer), ['spec', ...path])
    const { failure } = served
    if (failure)
      return lineWith([...this.#filesOf(refOf(failure.generator)).values()], (line) => line.includes(failure.from))
    if (!inputs.exists) return inSpec('path')
    if (variables.missing) return inSpec('postBuild', 'substituteFrom')
    const unset = unsetVariableIn(message)
    if (unset) return this.ofVariable(plan, unset) ?? inSpec('postBuild')

    const all = [...inputs.files].sort(([, a], [, b]) => Number(this.#isEdited(b)) - Number(this.#isEdited(a)))
    const named = all.filter(([path]) => message.includes(posix.basename(path)))
    for (const [, file] of [...named, ...all].filter(([path]) => isYaml(path))) {
      const broken = [...parseDocuments(file.name, readFile(file))].find((document) => 'reason' in document)
      if (broken) return { file: file.name, line: Math.min(broken.line, readFile(file).trimEnd().split('\n').length) }
    }
    const folders = new Map(
      all.filter(([path]) => isKustomization(path)).map(([path, file]) => [file, posix.dirname(path)]),
    )
    const absent = lineWith([...folders.keys()], (line, file) => {
      const entry = /^\s*(?:- +(?:path: +)?|path: +)["']?(?:[\w.-]+=)?([^\s"'#]+)["']?\s*(#.*)?$/.exec(line)?.[1]
      return (
        entry &&
        message.includes(posix.basename(entry)) &&
        !served.contents.has(resolveIn(folders.get(file) ?? '.', entry))
      )
    })
    const field = /unknown field "(\w+)"/.exec(message)?.[1]
    const unknown = field ? lineWith([...folders.keys()], (line) => line.includes(`${field}:`)) : undefined
    const [edited] = [...named, ...all].map(([, file]) => file).filter((file) => this.#isEdited(file))
    const suspect = edited ?? named.at(-1)?.[1]
    return absent ?? unknown ?? (suspect ? this.#firstEdit(suspect) : inSpec('path'))
  }

  #isEdited(file: SourceFile): boolean {
    return this.#base !== undefined && this.#base.get(file.name) !== file
  }

  #firstEdit(file: SourceFile): Location {
    const old = this.#base?.get(file.name)
    const before = old ? readFile(old).split('\n') : []
    const lines = readFile(file).trimEnd().split('\n')
    return {
      file: file.name,
      line:
        Math.max(
          lines.findIndex((line, index) => line !== before[index]),
          0,
        ) + 1,
    }
  }

  /** The files of the layer that applies an object. One that broke its own spec is found by the spec that it had. */
  #filesOf(ref: ObjectRef): Files {
    const { future, layers, artifacts } = this.#planned
    const id = future.layerOf(ref) ?? ''
    const next = future.plans.get(id)?.next
    const layer = next && !isBuilt(next) ? future.liveLayers.get(id) : layers.get(id)
    const served = layer && artifacts.get(sourceIdOf(layer) ?? '')
    return layer && served ? inputsOf(layer, served.contents).files : new Map()
  }
}
