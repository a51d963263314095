/** Gateway API routes keep their conditions under each parent, where Flux's health check does not look. */
import type { Condition } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { conditionDiagnosis, isCurrent } from './conditions.ts'
import { conditionIn } from './objects.ts'
import { mostSevere, notReady, pending, ready, type WorkloadState } from './state.ts'

interface ParentRef {
  kind?: string
  namespace?: string
  name: string
  sectionName?: string
  port?: number
}

interface ParentStatus {
  parentRef: ParentRef
  conditions?: Condition[]
}

type Route = KubeObject & {
  spec?: { parentRefs?: ParentRef[] }
  status?: { parents?: ParentStatus[] }
}

const WANTED = ['Accepted', 'ResolvedRefs']

export function routeState(route: Route): WorkloadState {
  const parentId = ({ kind = 'Gateway', namespace = route.metadata.namespace, name }: ParentRef) =>
    `${kind}/${namespace}/${name}`
  // A controller may leave the section and the port out of its answer, or add them. Former parents' entries can linger.
  const agree = <T>(said?: T, asked?: T) => said === undefined || asked === undefined || said === asked
  const answers = (said: ParentRef, asked: ParentRef) =>
    parentId(said) === parentId(asked) && agree(said.sectionName, asked.sectionName) && agree(said.port, asked.port)
  const isAccepted = (entry: ParentStatus) =>
    entry.conditions?.some((it) => it.type === 'Accepted' && it.status === 'True' && isCurrent(it, route))
  const parents = (route.spec?.parentRefs ?? []).map((asked) => {
    const all = (route.status?.parents ?? []).filter(({ parentRef }) => answers(parentRef, asked))
    // A route that names no listener needs only one to accept it, though the controller may answer for each.
    const isSpare = (entry: ParentStatus) =>
      !asked.sectionName && entry.parentRef.sectionName && !isAccepted(entry) && all.some(isAccepted)
    return { id: parentId(asked), entries: all.filter((entry) => !isSpare(entry)) }
  })
  const found = mostSevere(
    parents.flatMap(({ id, entries }) =>
      entries.flatMap(({ conditions = [] }) =>
        conditions.map((it) => (isCurrent(it, route) ? parentDiagnosis(id, it) : undefined)),
      ),
    ),
  )
  if (found) return notReady(found)
  // Not every controller writes ResolvedRefs, but one that does must have looked at this spec.
  const isAnswer = (entry: ParentStatus) =>
    conditionIn(entry, 'Accepted') && entry.conditions?.every((it) => !WANTED.includes(it.type) || isCurrent(it, route))
  const silent = parents.find(({ entries }) => !entries.some(isAnswer))
  return silent ? pending(`${silent.id} has not accepted it yet`) : ready('accepted')
}

function parentDiagnosis(parent: string, condition: Condition) {
  const { type, status, reason } = condition
  if (status === 'True' || !WANTED.includes(type)) return undefined
  return type === 'Accepted'
    ? {
        ...conditionDiagnosis('route-not-accepted', condition),
        summary: `${parent} does not accept it (${reason})`,
        field: 'parentRefs',
      }
    : {
        ...conditionDiagnosis('reference-unresolved', condition),
        summary: `a backend does not resolve (${reason})`,
        field: 'backendRefs',
      }
}
