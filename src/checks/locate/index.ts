import type { RunContext } from '../../context.ts'
import type { Location } from '../../findings.ts'
import { type Overlay, overlayOf } from '../../repo/kustomize.ts'
import { type KubernetesObject, manifestOf, nameOf, objectsOf } from '../../repo/manifest.ts'
import { type Pace, pacer } from '../../repo/pace.ts'
import { isKustomizationFile, isYamlFile, listTree, type Tree } from '../../repo/tree.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import { chooser } from './choice.ts'
import { type Place, targetOf } from './place.ts'

/** For each list of places, the line of the first that has exactly one manifest in the repository. */
export async function locate(context: RunContext, wanted: Place[][]): Promise<(Location | undefined)[]> {
  const names = new Set(wanted.flat().map((place) => targetOf(place).name))
  if (names.size === 0) return wanted.map(() => undefined)
  try {
    // The findings of a run that timed out still deserve their lines.
    const pace = pacer(context.interrupt)
    const tree = await listTree(context.workflow.workspace, context.settings, pace)
    const byName = new Map([...names].map((name) => [name, [] as KubernetesObject[]]))
    for await (const manifest of manifestsIn(tree, tree.files.filter(isYamlFile), pace, namesOneOf(names))) {
      byName.get(nameOf(manifest.value) ?? '')?.push(manifest)
    }
    if ([...byName.values()].every((found) => found.length === 0)) return wanted.map(() => undefined)
    const overlays: Overlay[] = []
    for await (const manifest of manifestsIn(tree, tree.files.filter(isKustomizationFile), pace, () => true)) {
      const overlay = overlayOf(manifest)
      if (overlay) overlays.push(overlay)
    }
    const choose = chooser(tree, overlays)
    return wanted.map((places) => {
      const manifest = places.map((place) => choose(place, byName.get(targetOf(place).name) ?? [])).find(Boolean)
      return manifest && { file: manifest.file, line: manifest.lineOf(['metadata', 'name']) }
    })
  } catch {
    // A location is a courtesy: without one the finding still stands.
    return wanted.map(() => undefined)
  }
}

/** Tells from text alone whether a `name` key or an anchor may hold one of the names, so that little needs parsing. */
function namesOneOf(names: Set<string>): (text: string) => boolean {
  return (text) => {
    for (const [, name] of text.matchAll(/(?:\bname["']? *:\s*|&[\w.-]+\s+)["']?(?=([^\s"',}]{1,253}))/g)) {
      if (names.has(name as string)) return true
    }
    return false
  }
}

async function* manifestsIn(tree: Tree, files: string[], pace: Pace, wanted: (text: string) => boolean) {
  for (const file of files) {
    await pace()
    let manifests: KubernetesObject[]
    try {
      const text = tree.read(file)
      const documents = wanted(text) ? [...parseDocuments(file, text, wanted)] : []
      manifests = documents.flatMap((document) => ('value' in document ? objectsOf(manifestOf(file, document)) : []))
    } catch {
      continue
    }
    yield* manifests
  }
}
