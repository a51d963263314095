/** Reads what Pod Security says of a pod. */
import { at, listOf, type Path } from '../../repo/values.ts'
import { podTemplateOf } from '../../workloads/references.ts'
import type { BuiltObject } from '../build/output.ts'

export interface Refusal {
  level: string
  /** In the API server's words. */
  violations: string[]
}

/** What `restricted` alone objects to. Its rule for capabilities hides baseline's, which allows those below. */
const ONLY_RESTRICTED =
  /^(unrestricted capabilities|allowPrivilegeEscalation|runAsNonRoot|runAsUser|restricted volume types(?!.*"hostPath")|seccompProfile(?!.*"Unconfined"))/
const BASELINE_CAPABILITIES =
  /^"(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)"$/

/** Splits `a (details), b (details)`. */
const violationsIn = (text: string) => text.split(/(?<=\)), /)

export function refusalIn(text: string): Refusal | undefined {
  const [, level, violations] = /violates? PodSecurity "(\w+):[^"]*": (.*)/s.exec(text) ?? []
  return level && violations ? { level, violations: violationsIn(violations) } : undefined
}

/** A new level for a namespace gets a warning like this for each set of violations among its pods. */
export function runningPodIn(warning: string): { name: string; violations: string[] } | undefined {
  const [, name, violations] = /^([a-z\d.-]+)(?: \(and \d+ other pods?\))?: (.*)/.exec(warning) ?? []
  return name && violations ? { name, violations: violations.split(', ') } : undefined
}

/** The part of a violation of `restricted` that breaks `baseline` too. */
export function underBaseline(violation: string): string[] {
  if (!ONLY_RESTRICTED.test(violation)) return [violation]
  const added = /must not include (.*?) in securityContext\.capabilities\.add/.exec(violation)?.[1]?.split(', ') ?? []
  const refused = added.filter((capability) => !BASELINE_CAPABILITIES.test(capability))
  return refused[0] ? [`non-default capabilities (${refused.join(', ')} in securityContext.capabilities.add)`] : []
}

/** The field of the pod that the first violation is about, or the pod's spec. */
export function fieldOf(workload: BuiltObject, { violations: [violation = ''] }: Refusal): Path {
  const { field = [], template } = podTemplateOf(workload) ?? {}
  const spec = [...field, 'spec']
  const hostField = /\bhost(Network|PID|IPC)\b/.exec(violation)?.[0]
  if (hostField) return [...spec, hostField]
  const [, kind, name] = /\b(container|volume)s? "([^"]*)"/.exec(violation) ?? []
  for (const list of kind === 'volume' ? ['volumes'] : ['containers', 'initContainers']) {
    const index = listOf(at(template, 'spec', list)).findIndex((item) => at(item, 'name') === name)
    if (index >= 0) return [...spec, list, index]
  }
  return spec
}
