/** Sends each call through `transport.ts`, and repeats it through failures that pass, until the retry window ends. */
import { setTimeout as sleep } from 'node:timers/promises'
import { type Answer, answerOf, isDenial, refusalOf } from './answer.ts'
import type { ServerClock } from './clock.ts'
import { type ApiError, UnreachableError } from './cluster.ts'
import type { Credentials } from './credentials.ts'
import type { Limits } from './limits.ts'
import { backoffMs, TransientError } from './transient-error.ts'
import type { HttpRequest, Transport } from './transport.ts'

export interface Call extends HttpRequest {
  /** The request as RBAC sees it. */
  about: ApiError['request']
  /** Failure statuses that are answers to this call. */
  expected?: number[]
  /** Whatever admission makes of it is an answer, and admission may take its time. */
  dryRun?: boolean
  /** A success need not be JSON. */
  isText?: boolean
  /** Discovery is incomplete, though successful, on a server that is starting. */
  needsReadyServer?: boolean
  /** Replaces the retry window. */
  patienceMs?: number
  signal?: AbortSignal
}

interface ClientOptions {
  address: string
  transport: Transport
  credentials: Credentials
  clock: ServerClock
  limits: Limits
  signal: AbortSignal
  note(text: string): void
}

/** The API server ends any request but a watch after a minute. */
const LONGEST_ANSWER_MS = 65_000
/** A webhook may take 30 seconds, and the API server gives up on a write after 34. */
const ADMISSION_MS = 36_000
const LONGEST_RETRY_AFTER_MS = 60_000
/** A server that throttles is up, so it gets this many tries however short the window. */
const THROTTLED_TRIES = 5

export class Client {
  readonly #options: ClientOptions
  /** The last fault of each call that is being repeated. */
  readonly #failing = new Map<Call, string>()
  /** Since when no connection has given an answer. Later calls don't each wait a window of their own. */
  #downSince?: number
  #mayBeStarting = false
  readonly #granted = new Set<string>()
  /** Since when the server has been refusing a call that it granted before. */
  #refusingSince?: number

  constructor(options: ClientOptions) {
    this.#options = options
  }

  outage(): string | undefined {
    const [reason] = this.#failing.values()
    return reason && `the API server at ${this.#options.address} is not answering: ${reason}`
  }

  async call(call: Call): Promise<Answer> {
    const { limits, address, note } = this.#options
    const signal = call.signal ?? this.#options.signal
    let silenceMs = call.dryRun ? ADMISSION_MS : limits.answerMs
    let failingSince = Infinity
    try {
      for (let failures = 1; ; failures++) {
        const startedAt = performance.now()
        const outcome = await this.#attempt(call, silenceMs, signal).then(
          (answer) => this.#unlessRestarting(call, answer),
          onlyTransient,
        )
        signal.throwIfAborted()
        if (!(outcome instanceof TransientError)) return this.#accept(call, outcome)
        // Some proxies hold a watch's headers back until its first event, so this silence proves nothing.
        if (call.stream && outcome.kind === 'silent') throw outcome

        this.#record(outcome, startedAt)
        if (outcome.kind === 'silent') silenceMs = Math.min(silenceMs * 2, LONGEST_ANSWER_MS)
        failingSince = Math.min(failingSince, this.#downSince ?? startedAt)
        const deadline = failingSince + (call.patienceMs ?? limits.retryWindowMs)
        if (startedAt >= deadline && (outcome.kind !== 'throttled' || failures >= THROTTLED_TRIES)) {
          const seconds = Math.round((performance.now() - failingSince) / 1000)
          const task = `${call.about.verb} ${call.about.resource}`
          throw new UnreachableError(
            `The API server at ${address} gave no usable answer for ${seconds}s. The last try to ${task} met: ${outcome.message}`,
          )
        }
        if (this.#failing.size === 0)
          note(`A request to the API server failed and will be repeated: ${outcome.message}`)
        this.#failing.set(call, outcome.message)
        const pause = Math.min(backoffMs(failures), Math.max(deadline - performance.now(), 0) + 1)
        await sleep(Math.max(pause, Math.min(outcome.retryAfterMs, LONGEST_RETRY_AFTER_MS)), undefined, { signal })
      }
    } finally {
      this.#failing.delete(call)
    }
  }

  #record({ kind }: TransientError, startedAt: number): void {
    const down = kind === 'broken' || kind === 'silent'
    this.#downSince = down ? (this.#downSince ?? startedAt) : undefined
    this.#mayBeStarting ||= down
  }

  #accept(call: Call, answer: Answer): Answer {
    this.#downSince = undefined
    if (this.#failing.delete(call) && this.#failing.size === 0) this.#options.note('The API server answers again')
    if (answer.status < 300 || isExpected(call, answer)) return answer
    throw refusalOf(answer, call.about)
  }

  /** Behind a load balancer, the only sign of a restart may be a refusal of what was granted before. */
  #unlessRestarting(call: Call, answer: Answer): Answer | TransientError {
    const key = Object.values(call.about).join()
    if (answer.status < 300) {
      if (this.#failing.has(call)) this.#refusingSince = undefined
      this.#granted.add(key)
    }
    const refused = [401, 403, 404].includes(answer.status) && !isExpected(call, answer)
    if (!refused || isDenial(answer)) return answer
    if (this.#granted.has(key)) this.#refusingSince ??= performance.now()
    if (performance.now() - (this.#refusingSince ?? -Infinity) > this.#options.limits.warmUpMs) return answer
    this.#mayBeStarting = true
    return new TransientError(`HTTP ${answer.status}, ${answer.message}`)
  }

  /** A server that is starting says 403 or 404 until it has loaded its roles and CRDs, so wait until it is ready. */
  async #attempt(call: Call, silenceMs: number, signal: AbortSignal): Promise<Answer> {
    const doubted = this.#mayBeStarting
    const answer = await this.#send(call, silenceMs, signal)
    const negative = call.needsReadyServer || [401, 403, 404].includes(answer.status)
    if (!negative || !(doubted || this.#mayBeStarting)) return answer
    await this.#send({ path: '/readyz', accept: '*/*', isText: true }, silenceMs, signal)
    this.#mayBeStarting = false
    return this.#send(call, silenceMs, signal)
  }

  async #send(
    request: HttpRequest & Pick<Call, 'dryRun' | 'isText'>,
    silenceMs: number,
    signal: AbortSignal,
  ): Promise<Answer> {
    const { transport, credentials, clock } = this.#options
    for (let renewals = 0; ; renewals++) {
      const credential = await credentials.current()
      const response = await transport.send(request, { credential, silenceMs, signal })
      if (response.status === 401 && renewals === 0 && credentials.rejected(credential)) continue
      return answerOf(response, {
        now: clock.now(),
        redact: (text) => credentials.redact(text),
        dryRun: request.dryRun,
        isText: request.isText,
      })
    }
  }
}

function isExpected({ dryRun, expected }: Call, answer: Answer): boolean {
  if (isDenial(answer)) return dryRun === true
  return dryRun ? answer.status !== 401 : expected?.includes(answer.status) === true
}

function onlyTransient(error: unknown): TransientError {
  if (error instanceof TransientError) return error
  throw error
}
