/** A contestant that has had this long takes no further turn. */
const ENOUGH_MS = 12_000

export const several = (count, make) => Array.from({ length: count }, (_, index) => make(index))

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

export const time = (ms) =>
  Math.abs(ms) < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`

export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 2 : 0)} MB`

export const times = (ratio) => `${ratio.toFixed(2)} ×`

/** The median, the range and the number of rounds. */
export const spread = (values) =>
  values.length === 1
    ? time(values[0])
    : `${time(median(values))} (${time(Math.min(...values))} to ${time(Math.max(...values))}, n=${values.length})`

/** A row of results. `goals` maps the text of each goal to whether it was met. */
export function row(figure, result, goals = {}) {
  const verdicts = Object.entries(goals).map(([goal, met]) => `${goal}: ${met ? 'met' : '**missed**'}`)
  return { Figure: figure, Result: result, ...(verdicts.length && { Goal: verdicts.join('; ') }) }
}

/** Takes turns, so that a change in the machine's load falls on all alike. Gives each contestant's samples. */
export async function inTurns(rounds, contestants) {
  const samples = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]))
  const spentMs = {}
  for (let round = 0; round < rounds; round++) {
    for (const [name, sample] of Object.entries(contestants)) {
      if (spentMs[name] >= ENOUGH_MS) continue
      const startedAt = performance.now()
      samples[name].push(await sample(round))
      spentMs[name] = (spentMs[name] ?? 0) + performance.now() - startedAt
    }
  }
  return samples
}

export async function inParallel(width, items, work) {
  const results = []
  const queue = items.entries()
  const worker = async () => {
    for (const [index, item] of queue) results[index] = await work(item)
  }
  await Promise.all(Array.from({ length: width }, worker))
  return results
}
