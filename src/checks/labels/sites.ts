/** Finds the text of a manifest that will become a label, or select by one. */
import { isToolFile, KUSTOMIZE_GROUP, type TypeMeta, typeOf } from '../../repo/manifest.ts'
import { at, isMapping, listOf, type Mapping, type Path, textOf } from '../../repo/values.ts'

export interface Label {
  key: string
  value: unknown
  path: Path
  /** In a selector of a custom resource, whose controller may have a wider syntax. */
  isCustomSelector?: boolean
  /** In the object's own metadata. */
  isOwn?: boolean
  /** One of an expression's values. Its key is a label of its own. */
  isValueOnly?: boolean
}

interface Sites {
  labels: Label[]
  /** Patches that are written as a string of YAML. */
  patches: { text: string; path: Path }[]
}

/** The fields whose `labels` go onto an object. Under any other, such as a Prometheus rule, they are something else. */
const LABEL_HOLDERS = /^(metadata|\w+Metadata|objectMeta|secretTemplate|generatorOptions)$/
/** These describe or match objects, and make none. */
const NEVER_LABELS = /^(annotations|openAPIV3Schema|schema|status|sops|pattern|anyPattern|assert|conditions)$/
/** A chart, a provider or a policy gives these their meaning. Only a whole object inside them is certain to be one. */
const FREE_FORM =
  /^(values(Object|Inline)?|(helm|default)Values|inputs|(for|init)Provider|parameters|settings|elements|config)$/
const BUILT_IN_GROUP = /^(|apps|batch|policy|(networking|rbac\.authorization|admissionregistration)\.k8s\.io)$/

/** The object that a value lies in. */
interface Enclosure {
  type?: TypeMeta
  /** The length of the path at which the object starts. */
  depth: number
  isFreeForm?: boolean
}

/** `type` is absent for a patch, whose target is unknown. */
export function findSites(root: unknown, type?: TypeMeta): Sites {
  const sites: Sites = { labels: [], patches: [] }
  const path: Path = []
  const seen = new Set<unknown>()

  function addMap(map: unknown, steps: Path, traits?: Partial<Label>): void {
    // An alias repeats its anchor's faults, which are mended in one place.
    if (!isMapping(map) || seen.has(map)) return
    seen.add(map)
    for (const [key, value] of Object.entries(map)) {
      sites.labels.push({ key, value, path: [...path, ...steps, key], ...traits })
    }
  }

  function addExpressions(expressions: unknown, traits: Partial<Label>): void {
    listOf(expressions).forEach((expression, index) => {
      const key = textOf(at(expression, 'key'))
      if (key === undefined) return
      const steps = [...path, 'matchExpressions', index]
      sites.labels.push({ key, value: null, path: [...steps, 'key'], ...traits })
      if (!/^(Not)?In$/.test(textOf(at(expression, 'operator')) ?? '')) return
      listOf(at(expression, 'values')).forEach((value, item) => {
        sites.labels.push({ key, value, path: [...steps, 'values', item], ...traits, isValueOnly: true })
      })
    })
  }

  function addFields(node: Mapping, { type, depth }: Enclosure): void {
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
    if (typeof node.patch === 'string') sites.patches.push({ text: node.patch, path: [...path, 'patch'] })
  }

  function isSkipped(key: string, { type }: Enclosure): boolean {
    if (NEVER_LABELS.test(key)) return true
    // An ApplicationSet filters a generator's parameters, such as URLs, with the syntax of a selector.
    return key === 'selector' && path.at(-2) === 'generators' && (type?.kind ?? 'ApplicationSet') === 'ApplicationSet'
  }

  function visit(node: unknown, outer: Enclosure): void {
    const descend = (step: string | number, child: unknown, enclosure: Enclosure) => {
      path.push(step)
      visit(child, enclosure)
      path.pop()
    }
    if (Array.isArray(node)) {
      for (const [index, item] of node.entries()) descend(index, item, outer)
    } else if (isMapping(node)) {
      const type = typeOf(node)
      if (type && isToolFile(type)) return
      const enclosure = type ? { type, depth: path.length } : outer
      if (!enclosure.isFreeForm) addFields(node, enclosure)
      for (const key in node) {
        if (typeof node[key] !== 'object' || isSkipped(key, enclosure)) continue
        descend(key, node[key], FREE_FORM.test(key) ? { ...enclosure, isFreeForm: true } : enclosure)
      }
    }
  }

  visit(root, { type, depth: 0 })
  return sites
}
