/** Cycles that share no member, by a depth-first search without recursion. */
export function cyclesAmong(ids: ReadonlySet<string>, next: (id: string) => string[]): string[][] {
  const cycles: string[][] = []
  const seen = new Set<string>()
  const inCycle = new Set<string>()
  for (const start of ids) {
    const path: { id: string; rest: string[] }[] = []
    const depth = new Map<string, number>()
    const enter = (id: string) => {
      if (seen.has(id) || !ids.has(id)) return
      seen.add(id)
      depth.set(id, path.push({ id, rest: next(id) }) - 1)
    }
    enter(start)
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const id = top.rest.pop()
      if (id === undefined) {
        depth.delete(top.id)
        path.pop()
      } else if (depth.has(id)) {
        const cycle = path.slice(depth.get(id)).map((entry) => entry.id)
        if (!cycle.some((member) => inCycle.has(member))) cycles.push(cycle)
        for (const member of cycle) inCycle.add(member)
      } else enter(id)
    }
  }
  return cycles
}
