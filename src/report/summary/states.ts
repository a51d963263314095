import type { Layer } from '../../findings.ts'

/** How each state looks, with root causes first and what is healthy last. */
export const STATES: Record<Layer['state'], { icon: string; fill: string; stroke: string }> = {
  failed: { icon: '❌', fill: '#ffebe9', stroke: '#cf222e' },
  suspended: { icon: '⏸️', fill: '#fbefff', stroke: '#8250df' },
  retrying: { icon: '🔁', fill: '#fff8c5', stroke: '#9a6700' },
  terminating: { icon: '🗑️', fill: '#fff1e5', stroke: '#bc4c00' },
  progressing: { icon: '⏳', fill: '#ddf4ff', stroke: '#0969da' },
  blocked: { icon: '⛔', fill: '#f6f8fa', stroke: '#6e7781' },
  ready: { icon: '✅', fill: '#dafbe1', stroke: '#1a7f37' },
}

const ORDER = Object.keys(STATES) as Layer['state'][]

export const worstFirst = (layers: Layer[]): Layer[] =>
  layers.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state))

/** The states that occur, in order, with their layers. */
export const byState = (layers: Layer[]): [Layer['state'], Layer[]][] =>
  ORDER.map((state): [Layer['state'], Layer[]] => [state, layers.filter((layer) => layer.state === state)]).filter(
    ([, alike]) => alike.length > 0,
  )
