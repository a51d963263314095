import type { Condition } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { conditionDiagnosis, isCurrent } from './conditions.ts'
import { mostSevere, notReady, ready, UNOBSERVED, type WorkloadState } from './state.ts'

type Gateway = KubeObject & {
  status?: { conditions?: Condition[]; listeners?: { name: string; conditions?: Condition[] }[] }
}

const WANTED = ['Accepted', 'Programmed', 'ResolvedRefs']

export function gatewayState(gateway: Gateway): WorkloadState {
  const diagnosesOf = (conditions: Condition[] = []) =>
    conditions
      .filter((it) => WANTED.includes(it.type) && it.status !== 'True' && isCurrent(it, gateway))
      .map((it) => conditionDiagnosis(it.type === 'ResolvedRefs' ? 'reference-unresolved' : 'object-not-ready', it))
  const { conditions = [], listeners = [] } = gateway.status ?? {}
  const ofListeners = listeners.flatMap((listener) =>
    diagnosesOf(listener.conditions).map((it) => ({
      ...it,
      summary: `${it.summary} for the listener ${listener.name}`,
      value: listener.name,
    })),
  )
  const found = mostSevere([...ofListeners, ...diagnosesOf(conditions)])
  if (found) return notReady(found)
  return conditions.some((it) => it.type === 'Programmed' && isCurrent(it, gateway)) ? ready('programmed') : UNOBSERVED
}
