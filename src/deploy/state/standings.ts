/** The latest standing of every Flux object, indexed so that the verdict need not go through a whole fleet. */
import type { Standing, StandingWithRole } from './standing.ts'

export class Standings {
  readonly byId = new Map<string, StandingWithRole>()
  readonly byActivity: Record<Standing['activity'], Set<string>> = {
    done: new Set(),
    working: new Set(),
    checking: new Set(),
    waiting: new Set(),
    deferred: new Set(),
    failed: new Set(),
  }
  /** The layers and candidates that are not done. */
  readonly unfinished = new Set<string>()
  /** The objects whose standing asks for a reconcile request, in the order in which they began to. */
  readonly requesting = new Set<string>()
  /** When an object last finished applying. */
  lastProgressTick = 0
  /** It goes up whenever some object stands elsewhere than before. */
  version = 0

  put(id: string, standing: StandingWithRole | undefined, tick: number): void {
    const before = this.byId.get(id)
    if (summaryOf(before) !== summaryOf(standing)) this.version++
    if (before) this.byActivity[before.activity].delete(id)
    this.unfinished.delete(id)
    if (!standing?.request) this.requesting.delete(id)
    if (!standing) return void this.byId.delete(id)

    const { activity, role, request } = standing
    this.byId.set(id, standing)
    this.byActivity[activity].add(id)
    if (activity !== 'done' && (role === 'layer' || role === 'candidate')) this.unfinished.add(id)
    if (request) this.requesting.add(id)
    if (activity !== before?.activity && (activity === 'done' || activity === 'checking')) this.lastProgressTick = tick
  }

  /** All that the unfinished layers wait for, directly or not. */
  awaited(): Set<string> {
    const ids = new Set(this.unfinished)
    for (const id of ids) for (const other of this.byId.get(id)?.waitsFor ?? []) ids.add(other)
    return ids
  }
}

const summaryOf = (it: StandingWithRole | undefined) =>
  it && [it.role, it.activity, it.waitsFor, it.problem?.code, it.problem?.id, it.letsOthersFinish].join()
