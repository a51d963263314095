/** Reads the objects and policies that a failure message names. Every repeat is bounded, so time is linear. */
import type { ObjectRef } from '../findings.ts'

const OBJECT = String.raw`[A-Z][A-Za-z0-9-]{0,62}/(?:[a-z0-9-]{1,63}/)?[^\s/]{1,253}`

function toRef(text: string): ObjectRef {
  const [kind = '', second = '', third] = text.split('/')
  return third === undefined ? { kind, name: second } : { kind, namespace: second, name: third }
}

export function pruneFailures(message: string): { object: ObjectRef; error: string }[] {
  const heads = [
    ...message.matchAll(new RegExp(`(?:delete failed, errors: |;)(${OBJECT}) (?:delete|query) failed: `, 'g')),
  ]
  return heads.map((head, i) => ({
    object: toRef(head[1] ?? ''),
    error: message.slice(head.index + head[0].length, heads[i + 1]?.index).replace(/;$/, ''),
  }))
}

export function unprunedObjects(message: string): ObjectRef[] {
  if (!message.includes('unable to prune objects:')) return []
  return [...message.matchAll(new RegExp(`^${OBJECT}$`, 'gm'))].map(([text]) => toRef(text))
}

export function unhealthyObjects(message: string): { object: ObjectRef; status: string }[] {
  return [...message.matchAll(new RegExp(`(?:\\[|, )(${OBJECT}) status: '(\\w+)'`, 'g'))].map((match) => ({
    object: toRef(match[1] ?? ''),
    status: match[2] ?? '',
  }))
}

export function failedObject(message: string): ObjectRef | undefined {
  const text = new RegExp(`^(${OBJECT}) `).exec(message)?.[1]
  return text ? toRef(text) : undefined
}

export function refusedBy(message: string): { policies: string[]; webhook?: string } {
  const webhook = /admission webhook "([^"]{1,253})" denied/.exec(message)?.[1]
  const policy = /ValidatingAdmissionPolicy '([^']{1,253})'|following policies\s{1,9}([^\s:]{1,253}):/.exec(message)
  return { policies: policy ? [policy[1] ?? policy[2] ?? ''] : [], ...(webhook && { webhook }) }
}
