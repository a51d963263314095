/**
 * The fields that Kubernetes is known to refuse a change of. try/objects.ts checks them where no dry run can be sent.
 */
import { isDeepStrictEqual } from 'node:util'
import { at, isMapping, type Path, valueAt } from '../../repo/values.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'
import { hasStandIn } from '../build/stand-ins.ts'
import { quantity } from '../live-diff.ts'

/** The immutable fields, by `group/Kind`. */
const IMMUTABLE: Record<string, string[]> = {
  'apps/Deployment': ['spec.selector'],
  'apps/DaemonSet': ['spec.selector'],
  'apps/StatefulSet': ['spec.selector', 'spec.serviceName', 'spec.podManagementPolicy', 'spec.volumeClaimTemplates'],
  'batch/Job': ['spec.template', 'spec.completionMode'],
  '/PersistentVolumeClaim': [
    'spec.accessModes',
    'spec.storageClassName',
    'spec.volumeMode',
    'spec.volumeName',
    'spec.dataSourceRef',
    'spec.selector',
  ],
  '/PersistentVolume': ['spec.csi', 'spec.nfs', 'spec.hostPath', 'spec.local', 'spec.volumeMode'],
  '/Service': ['spec.clusterIP'],
  '/Secret': ['type'],
  'rbac.authorization.k8s.io/RoleBinding': ['roleRef.kind', 'roleRef.name'],
  'rbac.authorization.k8s.io/ClusterRoleBinding': ['roleRef.name'],
  'storage.k8s.io/StorageClass': ['provisioner', 'parameters', 'reclaimPolicy', 'volumeBindingMode'],
  'scheduling.k8s.io/PriorityClass': ['value'],
  'networking.k8s.io/IngressClass': ['spec.controller'],
  'apiextensions.k8s.io/CustomResourceDefinition': ['spec.scope'],
}

/** The default of an immutable field that has one. */
const DEFAULTS: Record<string, string> = {
  'spec.podManagementPolicy': 'OrderedReady',
  'spec.completionMode': 'NonIndexed',
  'spec.volumeMode': 'Filesystem',
  type: 'Opaque',
  reclaimPolicy: 'Delete',
  volumeBindingMode: 'Immediate',
}

/** The cluster fills these in when they are unset, so a manifest without one says nothing of its value. */
const FILLED_IN = ['spec.storageClassName', 'spec.volumeName', 'spec.dataSourceRef', 'spec.clusterIP']

/** A claim may grow, but not shrink. */
const CLAIM_SIZE = ['spec', 'resources', 'requests', 'storage']

/** The API server takes a null or an empty value for an absent one, and fills in a claim template's type and mode. */
function normalised(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(normalised) : undefined
  if (!isMapping(value)) return value === '' ? undefined : (value ?? undefined)
  const entries = Object.entries(value)
    .filter(
      ([key, inner]) =>
        !(['apiVersion', 'kind'].includes(key) && 'spec' in value) && !(key === 'volumeMode' && inner === 'Filesystem'),
    )
    .map(([key, inner]) => [key, normalised(inner)])
    .filter(([, inner]) => inner !== undefined)
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

/** The first immutable field that differs between two builds of one object. */
export function alteredImmutableField(before: BuiltObject, after: BuiltObject): Path | undefined {
  const { group, kind } = typeOfBuilt(after)
  // A Job that removes itself when it is done is usually gone, and is then made anew.
  if (at(before, 'spec', 'ttlSecondsAfterFinished') !== undefined) return undefined
  const fields = [...(IMMUTABLE[`${group}/${kind}`] ?? []), ...(before.immutable ? ['data', 'stringData'] : [])]
  for (const field of fields) {
    const path = field.split('.')
    const [was, is] = [before, after].map((object) => normalised(valueAt(object, path)) ?? DEFAULTS[field])
    // The server never fills in `None`, which makes a Service headless.
    const mayBeFilledIn = FILLED_IN.includes(field) && (was === undefined || is === undefined) && is !== 'None'
    if (!mayBeFilledIn && !hasStandIn(JSON.stringify([was, is])) && !isDeepStrictEqual(was, is)) return path
  }
  const [oldSize = 0, newSize = 0] = [before, after].map((object) => quantity(valueAt(object, CLAIM_SIZE)))
  return kind === 'PersistentVolumeClaim' && newSize < oldSize ? CLAIM_SIZE : undefined
}
