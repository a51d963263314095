import type { RunContext } from '../../context.ts'
import type { Location } from '../../findings.ts'
import { overlayOf } from '../../repo/kustomize.ts'
import { type KubernetesObject, manifestOf, nameOf, objectsOf } from '../../repo/manifest.ts'
import { type Pace, pacer } from '../../repo/pace.ts'
import { isKustomizationFile, isYamlFile, listTree, type Tree } from '../../repo/tree.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import { locateFile } from './build-error.ts'
import { chooser } from './choice.ts'
import { lineAtFault } from './line.ts'
import { type Place, wantedManifestOf } from './place.ts'

/** For each list of places, the line of the first that has exactly one manifest in the repository. */
export async function locate(context: RunContext, wanted: Place[][]): Promise<(Location | undefined)[]> {
  const names = new Set(wanted.flat().map((place) => wantedManifestOf(place).name))
  if (names.size === 0) return wanted.map(() => undefined)
  try {
    // The findings of a run that timed out still deserve their lines.
    const pace = pacer(context.interrupt)
    const tree = await listTree(context.workflow.workspace, context.settings, pace)
    const byName = new Map([...names].map((name) => [name, [] as KubernetesObject[]]))
    for await (const manifest of manifestsIn(tree, tree.files.filter(isYamlFile), pace, namesOneOf(names))) {
      byName.get(nameOf(manifest.value) ?? '')?.push(manifest)
    }
    const unbuilt = wanted.map((places) =>
      places.map(({ unbuilt, path = '' }) => unbuilt && locateFile(unbuilt, path, tree)).find(Boolean),
    )
    if ([...byName.values()].every((found) => found.length === 0)) return unbuilt
    const kustomizations: KubernetesObject[] = []
    for await (const manifest of manifestsIn(tree, tree.files.filter(isKustomizationFile), pace, () => true)) {
      kustomizations.push(manifest)
    }
    const choose = chooser(
      tree,
      kustomizations.flatMap((manifest) => overlayOf(manifest) ?? []),
    )
    const lineOf = (place: Place) => {
      const manifest = choose(place, byName.get(wantedManifestOf(place).name) ?? [])
      return manifest && lineAtFault(manifest, place.hint, kustomizations)
    }
    return wanted.map((places, index) => unbuilt[index] ?? places.map(lineOf).find(Boolean))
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
