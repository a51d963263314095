/** The reconcile decision. It does no I/O and reads no clock: observations and the time go in, a Decision comes out. */
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { succeed } from './assess/outcome.ts'
import { Board } from './board.ts'
import { resolveStandstill } from './standstill.ts'
import type { Problem, Request } from './step.ts'
import type { Moment } from './tracked.ts'
import type { Answers, Knowledge, Question, Rules, Target } from './view.ts'
import { type Scope, scopeKey, World } from './world.ts'

export type Observation =
  | { type: 'list'; scope: Scope; objects: FluxObject[] }
  | { type: 'upsert' | 'remove'; scope: Scope; object: FluxObject }
  /** The scope's last list began after the decision that had this tick. */
  | { type: 'synced'; scope: Scope; since: number }
  /** A request was not written, because the object had changed. */
  | { type: 'refused'; id: string }
  | { type: 'answer'; question: Question; answer: Answers[keyof Answers] }

export interface Decision {
  tick: number
  /** No problems means green. */
  verdict?: { problems: Problem[] }
  requests: (Request & { object: FluxObject })[]
  questions: Question[]
  /** To be listed and watched, or listed again. */
  lists: Scope[]
  /** The steps that changed. */
  changed: string[]
  wakeAt: number
}

/** Every request ends in an apply through the cluster's webhooks, so a flood of them would cause timeouts. */
const REQUEST_BURST = 10
const REQUEST_INTERVAL_MS = 100
/** A standstill is looked for in the whole fleet, so not on every event. */
const STANDSTILL_INTERVAL_MS = 50

export class Judge {
  readonly world: World
  readonly board: Board
  private readonly known: Knowledge
  private tick = 0
  private readonly asked = new Set<string>()
  private readonly listing = new Set<string>()
  private requestsFreeAt = Number.NEGATIVE_INFINITY
  private standstill = { at: Number.NEGATIVE_INFINITY, current: false, problems: [] as Problem[] }
  /** When each verdict that still stands was first reached. */
  private proposed = new Map<string, number>()

  constructor(rules: Rules) {
    this.world = new World(rules.source, rules.requestReconcile)
    this.known = { rules, world: this.world, answers: new Map() }
    this.board = new Board(this.known)
  }

  get target(): Target | undefined {
    return this.known.target
  }

  observe(observation: Observation, now: number): void {
    for (const key of this.absorb(observation, { tick: ++this.tick, now })) this.board.touch(key)
  }

  private absorb(observation: Observation, moment: Moment): string[] {
    const { world } = this
    switch (observation.type) {
      case 'list':
        return [observation.scope.kind, ...world.replace(observation.scope, observation.objects, moment)]
      case 'upsert':
      case 'remove': {
        const id = objectId(observation.object)
        if (!world.belongs(observation.scope, id)) return []
        return observation.type === 'upsert' ? world.upsert(observation.object, moment) : world.remove(id)
      }
      case 'synced': {
        const { scope, since } = observation
        this.listing.delete(scopeKey(scope))
        if (world.listed.has(scopeKey(scope))) world.listed.set(scopeKey(scope), { scope, since })
        return []
      }
      case 'refused':
        world.objects.get(observation.id)?.noteRefusal(moment)
        return [observation.id]
      case 'answer': {
        const key = JSON.stringify(observation.question)
        this.known.answers.set(key, observation.answer)
        return [key]
      }
    }
  }

  /** The source and the Kustomizations must have been listed. */
  decide(now: number): Decision {
    const moment = { tick: ++this.tick, now }
    const decision: Decision = {
      tick: moment.tick,
      requests: [],
      questions: [],
      lists: [],
      changed: [],
      wakeAt: Infinity,
    }
    this.refresh(decision, moment)
    const problems = this.findProblems(decision, moment)
    decision.verdict = this.verdictOn(problems, decision)
    // A chart's repository is no longer looked at once the chart is there, so its recovery goes unseen until now.
    if (decision.verdict?.problems.length === 0) {
      for (const tracked of this.world.objects.values())
        if (tracked.spell && tracked.reading.phase === 'ready') succeed(tracked)
    }
    if (!problems?.length) this.sendRequests(decision, moment)
    decision.wakeAt = Math.min(decision.wakeAt, this.board.nextWake)
    return decision
  }

  private refresh(decision: Decision, moment: Moment): void {
    const { changed, unlisted, questions } = this.board.refresh(moment)
    decision.changed = decision.changed.concat(changed)
    if (changed.length > 0) this.standstill.current = false
    for (const scope of unlisted) this.list(scope, decision)
    for (const question of questions) {
      const key = JSON.stringify(question)
      if (!this.asked.has(key)) decision.questions.push(question)
      this.asked.add(key)
    }
  }

  private list(scope: Scope, decision: Decision): void {
    if (!this.listing.has(scopeKey(scope))) decision.lists.push(scope)
    this.listing.add(scopeKey(scope))
  }

  /** None if all is well, and undefined if it is too early to say. */
  private findProblems(decision: Decision, moment: Moment): Problem[] | undefined {
    const { steps, inMotion, unfinished } = this.board
    const finished = this.target !== undefined && unfinished.size === 0
    // Once every layer has been Ready at the revision, it did deploy, whatever the source has done since.
    if (inMotion.failed.size > 0 && !finished) return [...inMotion.failed].flatMap((id) => steps.get(id)?.problem ?? [])
    const applying = [...(inMotion.working.size > 1 ? ['some'] : inMotion.working)].some(
      (id) => id !== this.known.rules.source,
    )
    if (!this.target || (applying && !finished)) return undefined

    if (!this.standstill.current) {
      const dueAt = this.standstill.at + STANDSTILL_INTERVAL_MS
      if (!finished && moment.now < dueAt) {
        decision.wakeAt = dueAt
        return undefined
      }
      const { problems, confirm } = finished
        ? { problems: this.emptySelections(), confirm: [] }
        : resolveStandstill(this.board, this.world)
      this.standstill = { at: moment.now, current: true, problems }
      for (const id of confirm) {
        const tracked = this.world.objects.get(id)
        if (tracked) tracked.doubt = moment
        this.board.touch(id)
      }
      if (confirm.length > 0) {
        this.standstill.current = false
        decision.wakeAt = moment.now + STANDSTILL_INTERVAL_MS
        this.refresh(decision, moment)
      }
    }
    const { problems } = this.standstill
    if (problems.length > 0) return applying ? undefined : problems
    return finished ? [] : undefined
  }

  /** For a run that doesn't judge the reconcile: whatever leaves it unclear which deploy is meant. */
  problemsOfSnapshot(): Problem[] {
    const { source } = this.known.rules
    if (this.target) return this.emptySelections()
    return [this.board.steps.get(source)?.problem ?? { id: source, code: 'wrong-revision', ancestryUnknown: false }]
  }

  private emptySelections(): Problem[] {
    const { source: id, kustomizations, helmReleases } = this.known.rules
    const layers = [...this.board.steps].filter(([, step]) => step.role === 'layer').map(([layer]) => layer)
    const [ours, releases] = ['Kustomization/', 'HelmRelease/'].map((kind) =>
      layers.filter((it) => it.startsWith(kind)),
    ) as [string[], string[]]
    const code = 'selection-empty'
    const unmatched = kustomizations.unmatched(ours)
    if (ours.length === 0 || unmatched.length > 0) return [{ id, code, input: 'kustomizations', patterns: unmatched }]
    const patterns = helmReleases.unmatched(releases)
    return patterns.length > 0 ? [{ id, code, input: 'helm-releases', patterns }] : []
  }

  /**
   * Separate watches keep no order between them: a layer can be seen Ready before the release that it has just
   * changed. So a verdict must survive a fresh list of everything that is not on the Kustomizations' own watch.
   */
  private verdictOn(problems: Problem[] | undefined, decision: Decision): Decision['verdict'] {
    const keys = problems?.length ? problems.map(({ code, id }) => `${code} ${id}`) : problems ? ['green'] : []
    this.proposed = new Map(keys.map((key) => [key, this.proposed.get(key) ?? decision.tick]))
    if (!problems) return undefined

    const lists = [...this.world.listed.values()].filter(({ scope }) => !scope.name)
    const layerLists = lists.filter(({ scope }) => scope.kind === 'Kustomization')
    const others = layerLists.length > 1 ? lists : lists.filter((list) => !layerLists.includes(list))
    const listedSince = Math.min(...others.map(({ since }) => since))
    const survived = keys.map((key) => listedSince >= Math.min(this.proposed.get(key) ?? 0, this.world.lastAppliedTick))
    if (survived.includes(true)) return { problems: problems.filter((_, index) => survived[index]) }
    for (const { scope, since } of others) if (since < this.world.lastAppliedTick) this.list(scope, decision)
    return undefined
  }

  private sendRequests(decision: Decision, moment: Moment): void {
    const { board, world } = this
    for (const id of board.requesting) {
      const request = board.steps.get(id)?.request
      const tracked = request && world.objects.get(request.id)
      // Two releases may want the same chart fetched.
      if (!request || !tracked || tracked.request) continue
      const allowedAt = this.requestsFreeAt - (REQUEST_BURST - 1) * REQUEST_INTERVAL_MS
      if (allowedAt > moment.now) {
        decision.wakeAt = Math.min(decision.wakeAt, allowedAt)
        break
      }
      this.requestsFreeAt = Math.max(this.requestsFreeAt, moment.now) + REQUEST_INTERVAL_MS
      tracked.noteRequest(request, moment)
      decision.requests.push({ ...request, object: tracked.object })
      board.touch(request.id)
    }
    if (decision.requests.length > 0) this.refresh(decision, moment)
  }
}
