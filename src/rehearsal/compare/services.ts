/** The Services that a change cuts off from their pods. */
import { isDeepStrictEqual } from 'node:util'
import type { ObjectRef } from '../../findings.ts'
import { append } from '../../lists.ts'
import { at, type Mapping, type Path } from '../../repo/values.ts'
import { containersIn, hasPodLabels, missingPorts, podTemplateOf, selectorOf } from '../../workloads/references.ts'
import { type BuiltObject, refOfBuilt } from '../build/output.ts'
import type { ChangedObject, ChangeSet, View } from '../view.ts'
import {
  isIdle,
  isSame,
  isUnknown,
  listAll,
  POD_KINDS,
  problemAt,
  versionBefore,
  type WorkloadProblem,
} from './workload-changes.ts'

type Details =
  | { code: 'service-selects-nothing'; selector: Mapping; formerly: ObjectRef }
  | { code: 'service-port-missing'; port: string }

export type ServiceProblem = WorkloadProblem & { service: ObjectRef } & Details

/** A StatefulSet adds these labels, which its template lacks, to each pod. */
const LABELS_OF_ONE_POD = ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index']

const isService = ({ apiVersion, kind }: BuiltObject) => apiVersion === 'v1' && kind === 'Service'
const labelsOf = (workload?: BuiltObject): Mapping | undefined =>
  workload && podTemplateOf(workload)?.template.metadata?.labels

/** The fields that join a Service to pods, on either side. */
function wiringOf(object: BuiltObject | undefined): unknown[] {
  if (object && isService(object)) return [selectorOf(object), at(object, 'spec', 'ports')]
  return object && podTemplateOf(object) ? [labelsOf(object), containersIn(object).map((it) => at(it, 'ports'))] : []
}

function selectedBy(service: BuiltObject | undefined, workloads: BuiltObject[]): BuiltObject[] {
  const selector = service && selectorOf(service)
  if (!selector) return []
  const labels = Object.fromEntries(Object.entries(selector).filter(([key]) => !LABELS_OF_ONE_POD.includes(key)))
  return workloads.filter((workload) => hasPodLabels(workload, labels))
}

export async function serviceProblems({ changed, now, after }: ChangeSet): Promise<ServiceProblem[]> {
  const candidates = changed.filter(
    (it) => !it.hook && !isUnknown(it.ref) && (!it.after || wiringOf(it.after).length > 0),
  )
  const withBefore = await Promise.all(candidates.map(async (it) => ({ ...it, before: await versionBefore(it, now) })))
  const byNamespace = new Map<string, ChangedObject[]>()
  for (const each of withBefore) {
    const isRewired = !isDeepStrictEqual(wiringOf(each.before), wiringOf(each.after))
    if (isRewired && each.ref.namespace) append(byNamespace, each.ref.namespace, each)
  }
  return (
    await Promise.all([...byNamespace].map(([namespace, rewired]) => problemsIn(namespace, rewired, after)))
  ).flat()
}

/** `rewired` are the Services and workloads of the namespace whose `wiringOf` changes. */
async function problemsIn(namespace: string, rewired: ChangedObject[], view: View): Promise<ServiceProblem[]> {
  const services = (await listAll(view, [{ group: '', kind: 'Service' }], namespace)).filter(selectorOf)
  if (services.length === 0 || isUnknown(rewired.map(({ after }) => labelsOf(after)))) return []
  const changeOf = (object: BuiltObject) => rewired.find(({ ref }) => isSame(ref, refOfBuilt(object)))
  // Live pods show the labels and ports that operators and webhooks add. Those of a rewired workload will go.
  const oldLabels = rewired.map(({ before }) => labelsOf(before)).filter((labels) => labels !== undefined)
  const willGo = (it: BuiltObject) =>
    it.kind === 'Pod' && (isIdle(it) || oldLabels.some((old) => hasPodLabels(it, old)))
  const staying = (await listAll(view, POD_KINDS, namespace)).filter((it) => !changeOf(it) && !willGo(it))
  const before = [...rewired.flatMap((it) => it.before ?? []), ...staying]
  const after = [...rewired.flatMap((it) => it.after ?? []), ...staying]

  return services.flatMap((service) => {
    const serviceChange = changeOf(service)
    const old = serviceChange ? serviceChange.before : service
    const [formerly, selected] = [selectedBy(old, before), selectedBy(service, after)]
    const workloadChange = [...formerly, ...selected].map(changeOf).find((it) => it !== undefined)

    /** Blames `field` of the Service if that changed, and otherwise `inTemplate` of the workload's pod template. */
    function problem(details: Details, field: Path, inTemplate: Path): ServiceProblem[] {
      const [was, is] = [old, service].map((it) => at(it, 'spec', String(field[1])))
      const template = workloadChange?.after && podTemplateOf(workloadChange.after)
      const blamed =
        serviceChange && !(workloadChange && isDeepStrictEqual(was, is))
          ? problemAt(serviceChange, field)
          : workloadChange && problemAt(workloadChange, template ? [...template.field, ...inTemplate] : [])
      return blamed ? [{ ...blamed, ...details, service: refOfBuilt(service), warning: true }] : []
    }

    if (isUnknown(wiringOf(service))) return []
    if (selected.length === 0) {
      if (!formerly[0]) return []
      const details = { selector: selectorOf(service) ?? {}, formerly: refOfBuilt(formerly[0]) }
      return problem({ code: 'service-selects-nothing', ...details }, ['spec', 'selector'], ['metadata', 'labels'])
    }
    const lackedBefore = old && formerly[0] ? missingPorts(old, formerly).map(({ name }) => name) : []
    return missingPorts(service, selected)
      .filter(({ name }) => !lackedBefore.includes(name))
      .flatMap(({ name, field }) =>
        problem({ code: 'service-port-missing', port: name }, field, ['spec', 'containers']),
      )
  })
}
