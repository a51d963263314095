/** Turns an HTTP response into an answer, a refusal, or a failure that `client.ts` will retry. */
import type { IncomingMessage } from 'node:http'
import { isMapping, type Mapping } from '../repo/values.ts'
import { ApiError } from './cluster.ts'
import { TransientError } from './transient-error.ts'
import type { HttpResponse } from './transport.ts'

export interface Answer {
  status: number
  /** Absent unless the server sent a JSON object. */
  body?: Mapping
  /** The body of a success that was asked for as text. */
  text?: string
  /** What the server said about a failure. */
  message: string
  warnings?: string[]
  stream?: IncomingMessage
}

const MAX_MESSAGE = 2000
const RBAC_REFUSAL = /\bcannot \w+ (resource|path) /
const ADMISSION_DENIAL = /admission webhook "[^"]*" denied the request|ValidatingAdmissionPolicy .* denied request/

export function parseObject(text: string): Mapping | undefined {
  try {
    const value = JSON.parse(text)
    return isMapping(value) ? value : undefined
  } catch {
    return undefined
  }
}

/** A webhook may deny with any status, 404 and 500 included. */
export const isDenial = ({ message }: Answer): boolean => ADMISSION_DENIAL.test(message)

interface AnswerOptions {
  now: number
  redact(text: string): string
  dryRun?: boolean
  isText?: boolean
}

/** Throws a TransientError for a response that says nothing lasting. */
export function answerOf(response: HttpResponse, { now, redact, dryRun, isText }: AnswerOptions): Answer {
  const { status, text, stream, warnings, retryAfter = '' } = response
  if (isText && status < 300) return { status, text, message: '' }
  const body = parseObject(text)
  if (status < 300) {
    if (!body && !stream && status !== 204) throw new TransientError('an answer that is not JSON')
    return { status, body, stream, warnings, message: '' }
  }
  // Only a Status is quoted. A proxy's error page can hold anything, such as the request's headers.
  const said = typeof body?.message === 'string' ? redact(body.message).slice(0, dryRun ? undefined : MAX_MESSAGE) : ''
  const answer = { status, body, warnings, message: said || `HTTP ${status}` }
  // This is how the API server says that a webhook failed or took too long.
  const admissionFailed = dryRun && body?.kind === 'Status' && (status === 500 || status === 504)
  if (admissionFailed || isDenial(answer) || (status < 500 && status !== 429 && status !== 408)) return answer
  throw new TransientError(said ? `HTTP ${status}, ${said}` : `HTTP ${status}`, {
    kind: status === 429 ? 'throttled' : undefined,
    retryAfterMs: /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - now,
  })
}

export function refusalOf(answer: Answer, request: ApiError['request']): ApiError {
  const { status, message } = answer
  // Reads never pass through admission.
  const mayBeAdmission = ['create', 'patch', 'delete'].includes(request.verb)
  const byAdmission = mayBeAdmission && !RBAC_REFUSAL.test(message) && /admission|denied|may not/i.test(message)
  return new ApiError(message, {
    status,
    request,
    missingPermission: status === 403 && !byAdmission && !isDenial(answer),
  })
}
