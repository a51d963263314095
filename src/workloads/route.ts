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

const WANTED = ['Accepted', 'ResolvedRefs']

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
    entries: (route.status?.parents ?? []).filter(({ parentRef }) => answers(parentRef, asked)),
  }))
  const found = gravest(
    parents.flatMap(({ id, entries }) =>
      entries.flatMap(({ conditions = [] }) =>
        conditions.map((it) => (isCurrent(it, route) ? parentSymptom(id, it) : undefined)),
      ),
    ),
  )
  if (found) return ailing(found)
  // Not every controller writes ResolvedRefs, but one that does must have looked at this spec.
  const isAnswer = (entry: { conditions?: Condition[] }) =>
    conditionIn(entry, 'Accepted') && entry.conditions?.every((it) => !WANTED.includes(it.type) || isCurrent(it, route))
  const silent = parents.find(({ entries }) => !entries.some(isAnswer))
  return silent ? pending(`${silent.id} has not accepted it yet`) : ready('accepted')
}

function parentSymptom(parent: string, condition: Condition) {
  const { type, status, reason } = condition
  if (status === 'True' || !WANTED.includes(type)) return undefined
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
