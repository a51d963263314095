import type { Layer } from '../../findings.ts'
import { byState, STATES, worstFirst } from './states.ts'

// A diagram becomes unreadable past these limits, long before Mermaid refuses to draw it.
const MAX_WHOLE = 20
const MAX_EXCERPT = 12
const MAX_EDGES = 60
const MAX_CAUSES = 6
const MAX_BLOCKED = 3

/** A Mermaid diagram of the layers by state. A large one shows the trouble, and one box a state for the rest. */
export function graphOf(layers: Layer[]): string {
  const drawn = layers.length <= MAX_WHOLE ? layers : excerpt(layers)
  const others = layers.filter((layer) => !drawn.includes(layer))
  const nodeOf = new Map([
    ...drawn.map(({ id }, index): [string, string] => [id, `n${index}`]),
    ...others.map(({ id, state }): [string, string] => [id, `more_${state}`]),
  ])
  const hasOneNamespace = new Set(layers.map(({ id }) => id.split('/')[1])).size === 1

  const edges = new Map<string, string>()
  for (const { id, dependsOn, parent } of [...drawn, ...others]) {
    const to = nodeOf.get(id)
    // One parent usually applies every layer, and an arrow to each would bury their order.
    for (const earlier of dependsOn.length > 0 || !parent ? dependsOn : [parent]) {
      const from = nodeOf.get(earlier)
      // A layer that applies itself, as flux-system does, needs no arrow.
      if (from && from !== to) edges.set(`${from} ${to}`, `${from} ${dependsOn.length > 0 ? '-->' : '-.->'} ${to}`)
    }
  }

  const lines = [
    ...drawn.map((layer, index) => `n${index}${boxOf(layer, hasOneNamespace)}:::${layer.state}`),
    ...byState(others).map(([state, { length }]) => `more_${state}[["${length} more ${state}"]]:::${state}`),
    ...[...edges.values()].slice(0, MAX_EDGES),
    ...byState(layers).map(
      ([state]) => `classDef ${state} fill:${STATES[state].fill},stroke:${STATES[state].stroke},color:#1f2328`,
    ),
  ]
  return ['```mermaid', 'flowchart LR', ...lines.map((line) => `  ${line}`), '```'].join('\n')
}

/** Chooses the failing layers and their dependencies or, if none fails, the layers that most others depend on. */
function excerpt(layers: Layer[]): Layer[] {
  const causes = worstFirst(layers.filter(({ state }) => state !== 'ready' && state !== 'blocked'))
  const blocked = layers.filter(({ state }) => state === 'blocked')
  const trouble = [...causes.slice(0, MAX_CAUSES), ...blocked.slice(0, MAX_BLOCKED)]
  const dependants = new Map<string | undefined, number>()
  for (const { dependsOn, parent } of trouble.length > 0 ? trouble : layers) {
    for (const id of [...dependsOn, parent]) dependants.set(id, (dependants.get(id) ?? 0) + 1)
  }
  const weight = ({ id }: Layer) => dependants.get(id) ?? 0
  const dependencies = layers.filter((layer) => weight(layer) > 0).sort((a, b) => weight(b) - weight(a))
  const chosen = [...new Set([...trouble, ...dependencies])]
  return (chosen.length > 0 ? chosen : layers).slice(0, MAX_EXCERPT)
}

/** The state is written out, since colour alone is lost on some readers. */
function boxOf({ id, state }: Layer, hasOneNamespace: boolean): string {
  const [kind, ...path] = id.split('/')
  const name = safeText(path.slice(hasOneNamespace ? 1 : 0).join('/') || id)
  const label = state === 'ready' ? `"${name}"` : `"${name}<br>${state}"`
  return kind === 'HelmRelease' ? `([${label}])` : `[${label}]`
}

/**
 * Mermaid reads formulas and icons in a label even through its character codes, so only what an object's name can hold
 * is kept. A dot could still start a link or a list, and a hyphen a rule.
 */
const safeText = (text: string) =>
  text
    .replace(/[^a-z\d/.-]/giu, '?')
    .replace(/^(.{28}).{2,}(.{19})$/, '$1…$2')
    .replace(/\.|^-/g, (character) => `#${character.charCodeAt(0)};`)
