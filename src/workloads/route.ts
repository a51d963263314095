/** Gateway API routes keep their conditions under each parent, where Flux's health check does not look. */
import type { Condition } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { conditionSymptom, isCurrent } from './conditions.ts'
import { conditionIn } from './objects.ts'
import { ailing, gravest, pending, ready, type WorkloadState } from './state.ts'

interface ParentRef {
  kind?: string
  namespace?: string
  name: string
  sectionName?: string
  port?: number
}

export type Route = KubeObject & {
  spec?: { parentRefs?: ParentRef[] }
  status?: { parents?: { parentRef: ParentRef; conditions?: Condition[] }[] }
}

export function routeState(route: Route): WorkloadState {
  const parentId = ({ kind = 'Gateway', namespace = route.metadata.namespace, name }: ParentRef) =>
    `${kind}/${namespace}/${name}`
  // A controller may leave the section and the port out of its answer. Entries for former parents can linger.
  const answers = (said: ParentRef, asked: ParentRef) =>
    parentId(said) === parentId(asked) &&
    (said.sectionName ?? asked.sectionName) === asked.sectionName &&
    (said.port ?? asked.port) === asked.port
  const parents = (route.spec?.parentRefs ?? []).map((asked) => ({
    id: parentId(asked),
    conditions: (route.status?.parents ?? [])
      .filter(({ parentRef }) => answers(parentRef, asked))
      .flatMap(({ conditions = [] }) => conditions.filter((it) => isCurrent(it, route))),
  }))
  const found = gravest(parents.flatMap(({ id, conditions }) => conditions.map((it) => parentSymptom(id, it))))
  if (found) return ailing(found)
  const silent = parents.find((parent) => !conditionIn(parent, 'Accepted'))
  return silent ? pending(`${silent.id} has not accepted it yet`) : ready('accepted')
}

function parentSymptom(parent: string, condition: Condition) {
  const { type, status, reason } = condition
  if (status === 'True' || (type !== 'Accepted' && type !== 'ResolvedRefs')) return undefined
  return type === 'Accepted'
    ? {
        ...conditionSymptom('route-not-accepted', condition),
        summary: `${parent} does not accept it (${reason})`,
        field: 'parentRefs',
      }
    : {
        ...conditionSymptom('reference-unresolved', condition),
        summary: `a backend does not resolve (${reason})`,
        field: 'backendRefs',
      }
}
