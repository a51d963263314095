import type { RunContext } from '../context.ts'
import type { Location } from '../findings.ts'
import { type Overlay, overlayOf } from '../repo/kustomize.ts'
import { append } from '../repo/lists.ts'
import {
  KUSTOMIZE_GROUP,
  type KubernetesObject,
  manifestOf,
  nameOf,
  objectsOf,
  type TypeMeta,
} from '../repo/manifest.ts'
import { type Pace, pacer } from '../repo/pace.ts'
import { isKustomizationFile, isYamlFile, listTree, type Tree } from '../repo/tree.ts'
import { at, textOf } from '../repo/values.ts'
import { parseDocuments } from '../repo/yaml.ts'
import type { Place } from './place.ts'

const POLICY_TYPES =
  /^(kyverno\.io\/(Cluster)?Policy|policies\.kyverno\.io\/\w+Policy|admissionregistration\.k8s\.io\/\w+AdmissionPolicy|constraints\.gatekeeper\.sh\/\w+|policies\.kubewarden\.io\/\w+Policy(Group)?|policy\.(sigstore\.dev|jspolicy\.com)\/\w+Policy)$/

interface Target {
  name: string
  namespace?: string
  isType(type: TypeMeta): boolean
}

/** For each list of places, the line of the first that has exactly one manifest in the repository. */
export async function locate(context: RunContext, wanted: Place[][]): Promise<(Location | undefined)[]> {
  const targets = wanted.map((places) => places.map(targetOf))
  const names = new Set(targets.flat().map(({ name }) => name))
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
    const choose = chooser(overlays)
    return targets.map((list) => {
      const manifest = list.map((target) => choose(target, byName.get(target.name) ?? [])).find(Boolean)
      return manifest && { file: manifest.file, line: manifest.lineOf(['metadata', 'name']) }
    })
  } catch {
    // A location is a courtesy: without one the finding still stands.
    return wanted.map(() => undefined)
  }
}

function targetOf(place: Place): Target {
  if ('policy' in place) {
    const [name = '', namespace] = place.policy.split('/').reverse()
    return { name, namespace, isType: ({ group, kind }) => POLICY_TYPES.test(`${group}/${kind}`) }
  }
  const { name, namespace, kind, group } = place.object
  const isType = (type: TypeMeta) =>
    type.kind === kind && type.group !== KUSTOMIZE_GROUP && type.group === (group ?? type.group)
  return { name, namespace, isType }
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

function chooser(overlays: Overlay[]): (target: Target, sameName: KubernetesObject[]) => KubernetesObject | undefined {
  const patches = new Set(overlays.flatMap((overlay) => overlay.patches))
  const includers = new Map<string, Overlay[]>()
  for (const overlay of overlays) {
    for (const path of overlay.resources) append(includers, path, overlay)
  }

  /** The namespaces that an object may end up in. The outermost overlay that sets one wins. */
  function namespacesOf({ file, value }: KubernetesObject): (string | undefined)[] {
    const results: (string | undefined)[] = []
    const states = new Map([['', { path: file, namespace: textOf(at(value, 'metadata', 'namespace')) }]])
    for (const { path, namespace: inner } of states.values()) {
      if (!includers.has(path)) results.push(inner?.includes('${') ? undefined : inner)
      for (const { folder, namespace = inner } of includers.get(path) ?? []) {
        states.set(`${folder}\n${namespace}`, { path: folder, namespace })
      }
    }
    return results
  }

  return ({ namespace, isType }, sameName) => {
    let candidates = sameName.filter(({ file, type }) => isType(type) && !patches.has(file))
    if (namespace) {
      const certain = candidates.filter((manifest) => namespacesOf(manifest).includes(namespace))
      const possible = candidates.filter((manifest) => namespacesOf(manifest).includes(undefined))
      candidates = certain.length > 0 ? certain : possible
    }
    return candidates.length === 1 ? candidates[0] : undefined
  }
}
