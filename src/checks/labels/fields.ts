/** Finds the text of a manifest that will become a label, or select by one. */
import { isToolFile, KUSTOMIZE_GROUP, type TypeMeta, typeOf } from '../../repo/manifest.ts'
import { at, isMapping, listOf, type Mapping, type Path, textOf } from '../../repo/values.ts'

export interface Label {
  key: string
  value: unknown
  path: Path
  /** The label is in a selector of a custom resource, whose controller may have a wider syntax. */
  isCustomSelector?: boolean
  /** The label is in the object's own metadata. */
  isOwn?: boolean
  /** This is one of the values in `matchExpressions`, whose key is checked separately. */
  isValueOnly?: boolean
}

interface FoundLabels {
  labels: Label[]
  /** Patches that are written as a string of YAML. */
  patches: { text: string; path: Path }[]
}

/** The fields whose `labels` go onto an object. Under any other, such as a Prometheus rule, they are something else. */
const LABEL_HOLDERS = /^(metadata|\w+Metadata|objectMeta|secretTemplate|generatorOptions)$/
/** These fields describe or match objects, so no label in them is ever applied. */
const NEVER_LABELS = /^(annotations|openAPIV3Schema|schema|status|sops|pattern|anyPattern|assert|conditions)$/
/** A chart, a provider or a policy defines what these fields mean, so only whole objects inside them are checked. */
const FREE_FORM =
  /^(values(Object|Inline)?|(helm|default)Values|inputs|(for|init)Provider|parameters|settings|elements|config)$/
const BUILT_IN_GROUP = /^(|apps|batch|policy|(networking|rbac\.authorization|admissionregistration)\.k8s\.io)$/

/** The object that a value lies in. */
interface EnclosingObject {
  type?: TypeMeta
  /** The length of the path at which the object starts. */
  depth: number
  isFreeForm?: boolean
}

/** `type` is absent for a patch, whose target is unknown. */
export function findLabels(root: unknown, type?: TypeMeta): FoundLabels {
  const found: FoundLabels = { labels: [], patches: [] }
  const path: Path = []
  const seen = new Set<unknown>()

  function addMap(map: unknown, steps: Path, traits?: Partial<Label>): void {
    // An alias repeats its anchor's faults, which are mended in one place.
    if (!isMapping(map) || seen.has(map)) return
    seen.add(map)
    for (const [key, value] of Object.entries(map)) {
      found.labels.push({ key, value, path: [...path, ...steps, key], ...traits })
    }
  }

  function addExpressions(expressions: unknown, traits: Partial<Label>): void {
    listOf(expressions).forEach((expression, index) => {
      const key = textOf(at(expression, 'key'))
      if (key === undefined) return
      const steps = [...path, 'matchExpressions', index]
      found.labels.push({ key, value: null, path: [...steps, 'key'], ...traits })
      if (!/^(Not)?In$/.test(textOf(at(expression, 'operator')) ?? '')) return
      listOf(at(expression, 'values')).forEach((value, item) => {
        found.labels.push({ key, value, path: [...steps, 'values', item], ...traits, isValueOnly: true })
      })
    })
  }

  function addFields(node: Mapping, { type, depth }: EnclosingObject): void {
    const field = String(path.at(-1))
    const level = path.length - depth
    const isKustomization = type?.group === KUSTOMIZE_GROUP
    const selector = { isCustomSelector: !type || !BUILT_IN_GROUP.test(type.group) }
    const holdsLabels =
      LABEL_HOLDERS.test(field) ||
      (isKustomization && field === 'options') ||
      (type?.kind === 'Gateway' && field === 'infrastructure') ||
      (type?.kind === 'LabelTransformer' && level === 0)
    if (holdsLabels) addMap(node.labels, ['labels'], { isOwn: type && level === 1 && field === 'metadata' })
    if (isKustomization || field === 'kustomize') addMap(node.commonLabels, ['commonLabels'])
    if (isKustomization) addMap(node.pairs, ['pairs'])
    if (type?.group === '' && level === 1 && field === 'spec' && /^(Service|ReplicationController)$/.test(type.kind)) {
      addMap(node.selector, ['selector'])
    }
    addMap(node.podLabels, ['podLabels'])
    addMap(node.matchLabels, ['matchLabels'], selector)
    addMap(node.nodeSelector, ['nodeSelector'], selector)
    addExpressions(node.matchExpressions, selector)
    if (typeof node.patch === 'string') found.patches.push({ text: node.patch, path: [...path, 'patch'] })
  }

  function isSkipped(key: string, { type }: EnclosingObject): boolean {
    if (NEVER_LABELS.test(key)) return true
    // An ApplicationSet filters a generator's parameters, such as URLs, with the syntax of a selector.
    return key === 'selector' && path.at(-2) === 'generators' && (type?.kind ?? 'ApplicationSet') === 'ApplicationSet'
  }

  function visit(node: unknown, outer: EnclosingObject): void {
    const descend = (step: string | number, child: unknown, enclosing: EnclosingObject) => {
      path.push(step)
      visit(child, enclosing)
      path.pop()
    }
    if (Array.isArray(node)) {
      for (const [index, item] of node.entries()) descend(index, item, outer)
    } else if (isMapping(node)) {
      const type = typeOf(node)
      if (type && isToolFile(type)) return
      const enclosing = type ? { type, depth: path.length } : outer
      if (!enclosing.isFreeForm) addFields(node, enclosing)
      for (const key in node) {
        if (typeof node[key] !== 'object' || isSkipped(key, enclosing)) continue
        descend(key, node[key], FREE_FORM.test(key) ? { ...enclosing, isFreeForm: true } : enclosing)
      }
    }
  }

  visit(root, { type, depth: 0 })
  return found
}
