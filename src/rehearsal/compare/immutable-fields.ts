/**
 * The fields that Kubernetes is known to refuse a change of. try/objects.ts checks them where no dry run can be sent.
 */
import { isDeepStrictEqual } from 'node:util'
import { at, isMapping, type Path, valueAt } from '../../repo/values.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'
import { hasStandIn } from '../build/stand-ins.ts'
import { quantity } from '../live-diff.ts'

/** By `group/Kind`. A default follows a field after `=`, and `?` says that the server fills in one that is unset. */
const IMMUTABLE: Record<string, string[]> = {
  'apps/Deployment': ['spec.selector'],
  'apps/DaemonSet': ['spec.selector'],
  'apps/StatefulSet': [
    'spec.selector',
    'spec.serviceName',
    'spec.podManagementPolicy=OrderedReady',
    'spec.volumeClaimTemplates',
  ],
  'batch/Job': ['spec.template', 'spec.completionMode=NonIndexed'],
  '/PersistentVolumeClaim': [
    'spec.accessModes',
    'spec.storageClassName=?',
    'spec.volumeMode=Filesystem',
    'spec.volumeName=?',
    'spec.dataSourceRef=?',
    'spec.selector',
  ],
  '/PersistentVolume': ['spec.csi', 'spec.nfs', 'spec.hostPath', 'spec.local', 'spec.volumeMode=Filesystem'],
  '/Service': ['spec.clusterIP=?'],
  '/Secret': ['type=Opaque'],
  'rbac.authorization.k8s.io/RoleBinding': ['roleRef.kind', 'roleRef.name'],
  'rbac.authorization.k8s.io/ClusterRoleBinding': ['roleRef.name'],
  'storage.k8s.io/StorageClass': ['provisioner', 'parameters', 'reclaimPolicy=Delete', 'volumeBindingMode=Immediate'],
  'scheduling.k8s.io/PriorityClass': ['value'],
  'networking.k8s.io/IngressClass': ['spec.controller'],
  'apiextensions.k8s.io/CustomResourceDefinition': ['spec.scope'],
}

/** A claim may grow, but not shrink. */
const CLAIM_SIZE = ['spec', 'resources', 'requests', 'storage']

/** The API server takes a null or an empty value for an absent one, and fills in a claim template's type and mode. */
function essence(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(essence) : undefined
  if (!isMapping(value)) return value === '' ? undefined : (value ?? undefined)
  const entries = Object.entries(value)
    .filter(
      ([key, inner]) =>
        !(['apiVersion', 'kind'].includes(key) && 'spec' in value) && !(key === 'volumeMode' && inner === 'Filesystem'),
    )
    .map(([key, inner]) => [key, essence(inner)])
    .filter(([, inner]) => inner !== undefined)
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

/** The first such field that differs between two builds of one object. */
export function alteredImmutableField(before: BuiltObject, after: BuiltObject): Path | undefined {
  const { group, kind } = typeOfBuilt(after)
  // A Job that removes itself when it is done is usually gone, and is then made anew.
  if (at(before, 'spec', 'ttlSecondsAfterFinished') !== undefined) return undefined
  const fields = [...(IMMUTABLE[`${group}/${kind}`] ?? []), ...(before.immutable ? ['data', 'stringData'] : [])]
  for (const entry of fields) {
    const [field = '', byDefault] = entry.split('=')
    const path = field.split('.')
    const values = [before, after].map((object) => essence(valueAt(object, path)) ?? byDefault)
    // The server never fills in `None`, which makes a Service headless.
    if ((values.includes('?') && values[1] !== 'None') || hasStandIn(JSON.stringify(values))) continue
    if (!isDeepStrictEqual(values[0], values[1])) return path
  }
  const [oldSize = 0, newSize = 0] = [before, after].map((object) => quantity(valueAt(object, CLAIM_SIZE)))
  return kind === 'PersistentVolumeClaim' && newSize < oldSize ? CLAIM_SIZE : undefined
}
