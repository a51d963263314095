/**
 * What pods, Services and routes name of other objects. The objects may come from a build that no API server has
 * validated, so a field of the wrong type names nothing.
 */
import type { ObjectRef } from '../findings.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { at, isMapping, listOf, type Mapping, type Path, textOf, valueAt } from '../repo/values.ts'
import type { PodTemplate } from './objects.ts'

export const GATEWAY_API = 'gateway.networking.k8s.io'

/** An object that another one names, and the field that names it. */
export interface Reference {
  target: ObjectRef
  field: Path
}

export interface Need extends Reference {
  /** The key of the ConfigMap or Secret, if one is named. */
  key?: string
  /** The pod starts without it. */
  optional: boolean
  /** A container reads it only when it starts, through `env`, `envFrom` or a `subPath` mount. */
  readAtStart: boolean
}

export interface ImageUse {
  image: string
  container: string
  pullPolicy?: string
  field: Path
}

/** A value with the path that leads to it. */
interface Site {
  value: unknown
  field: Path
}

/** The values at a dotted path, in which `*` stands for each item of a list. */
function sitesAt(start: Site, path: string): Site[] {
  const stepInto = ({ value, field }: Site, step: string): Site[] =>
    step === '*'
      ? listOf(value).map((item, index) => ({ value: item, field: [...field, index] }))
      : [{ value: at(value, step), field: [...field, step] }]
  return path
    .split('.')
    .reduce((sites, step) => sites.flatMap((site) => stepInto(site, step)), [start])
    .filter(({ value }) => value !== undefined && value !== null)
}

const rootOf = (object: KubeObject): Site => ({ value: object, field: [] })
const textAt = (value: unknown, ...keys: string[]) => textOf(at(value, ...keys))

const TEMPLATE_FIELDS = [
  ['spec', 'template'],
  ['spec', 'jobTemplate', 'spec', 'template'],
]

/** Finds the template by its shape, so that a custom kind such as an Argo Rollout has one too. A Pod is its own. */
export function podTemplateOf(object: KubeObject): { template: PodTemplate; field: Path } | undefined {
  const fields = (at(object, 'kind') ?? 'Pod') === 'Pod' ? [...TEMPLATE_FIELDS, []] : TEMPLATE_FIELDS
  const field = fields.find((path) => Array.isArray(at(object, ...path, 'spec', 'containers')))
  return field && { template: valueAt(object, field) as PodTemplate, field }
}

function inPodSpec(object: KubeObject, path: string): Site[] {
  const pod = podTemplateOf(object)
  return pod ? sitesAt({ value: pod.template, field: pod.field }, `spec.${path}`) : []
}

const inContainers = (object: KubeObject, path: string): Site[] => [
  ...inPodSpec(object, `initContainers.${path}`),
  ...inPodSpec(object, `containers.${path}`),
]

export const containersIn = (object: KubeObject): unknown[] => inContainers(object, '*').map(({ value }) => value)

export const imagesOf = (object: KubeObject): ImageUse[] =>
  inContainers(object, '*').flatMap(({ value, field }) => {
    const image = textAt(value, 'image')
    const container = textAt(value, 'name') ?? ''
    return image ? [{ image, container, pullPolicy: textAt(value, 'imagePullPolicy'), field: [...field, 'image'] }] : []
  })

/** Where a container or a volume names a ConfigMap or Secret: the path, the kind, and the field with the name. */
const ENV_SOURCES = [
  ['*.env.*.valueFrom.configMapKeyRef', 'ConfigMap', 'name'],
  ['*.env.*.valueFrom.secretKeyRef', 'Secret', 'name'],
  ['*.envFrom.*.configMapRef', 'ConfigMap', 'name'],
  ['*.envFrom.*.secretRef', 'Secret', 'name'],
] as const
const VOLUME_SOURCES = [
  ['configMap', 'ConfigMap', 'name'],
  ['secret', 'Secret', 'secretName'],
  ['projected.sources.*.configMap', 'ConfigMap', 'name'],
  ['projected.sources.*.secret', 'Secret', 'name'],
] as const

/** What the pods of a workload need in order to start, or the storage class that a claim needs. */
export function needsOf(object: KubeObject): Need[] {
  const { namespace } = object.metadata
  const need = (kind: string, { value, field }: Site, more?: Partial<Need>): Need[] => {
    const name = textOf(value)
    const target = kind === 'StorageClass' ? { group: 'storage.k8s.io', kind } : { group: '', kind, namespace }
    return name ? [{ target: { ...target, name }, field, optional: false, readAtStart: false, ...more }] : []
  }
  const objectAndKeys = (source: Site, kind: string, nameField: string, readAtStart: boolean) =>
    sitesAt(source, nameField)
      .flatMap((name) => need(kind, name, { optional: at(source.value, 'optional') === true, readAtStart }))
      .flatMap((whole) => {
        const keys = [...sitesAt(source, 'key'), ...sitesAt(source, 'items.*.key')]
        return [whole, ...keys.map(({ value, field }) => ({ ...whole, key: String(value), field }))]
      })

  const claimTemplates = sitesAt(rootOf(object), 'spec.volumeClaimTemplates.*')
  // A StatefulSet's claim template replaces a volume of the same name.
  const volumes = inPodSpec(object, 'volumes.*').filter(
    (volume) => !claimTemplates.some(({ value }) => at(value, 'metadata', 'name') === at(volume.value, 'name')),
  )
  const mounts = inContainers(object, '*.volumeMounts.*').map(({ value }) => value)
  const mountedSources = (volume: Site) => {
    // The kubelet skips a volume that no container mounts.
    const own = mounts.filter((mount) => at(mount, 'name') === at(volume.value, 'name'))
    if (own.length === 0) return []
    const readAtStart = own.some((mount) => at(mount, 'subPath') || at(mount, 'subPathExpr'))
    return VOLUME_SOURCES.flatMap(([path, kind, nameField]) =>
      sitesAt(volume, path).flatMap((source) => objectAndKeys(source, kind, nameField, readAtStart)),
    )
  }
  const claims = [
    ...(at(object, 'kind') === 'PersistentVolumeClaim' ? [rootOf(object)] : []),
    ...(podTemplateOf(object) ? claimTemplates : []),
    ...volumes.flatMap((volume) => sitesAt(volume, 'ephemeral.volumeClaimTemplate')),
  ]
  const account = [...inPodSpec(object, 'serviceAccountName'), ...inPodSpec(object, 'serviceAccount')]
  return [
    ...ENV_SOURCES.flatMap(([path, kind, nameField]) =>
      inContainers(object, path).flatMap((source) => objectAndKeys(source, kind, nameField, true)),
    ),
    ...volumes.flatMap(mountedSources),
    ...volumes
      .flatMap((volume) => sitesAt(volume, 'persistentVolumeClaim.claimName'))
      .flatMap((name) => need('PersistentVolumeClaim', name)),
    // A claim that names its volume uses the class only as a label, which the volume must have too.
    ...claims
      .filter(({ value }) => !at(value, 'spec', 'volumeName'))
      .flatMap((claim) => sitesAt(claim, 'spec.storageClassName'))
      .flatMap((name) => need('StorageClass', name)),
    ...account.flatMap((name) => need('ServiceAccount', name)).slice(0, 1),
    // Without a pull secret, the kubelet tries the pull anyway.
    ...inPodSpec(object, 'imagePullSecrets.*.name').flatMap((name) => need('Secret', name, { optional: true })),
  ]
}

/** Undefined for a Service whose endpoints don't come from pods: it has no selector, or is an ExternalName. */
export function selectorOf(service: KubeObject): Mapping | undefined {
  const selector = at(service, 'spec', 'selector')
  const isAlias = at(service, 'spec', 'type') === 'ExternalName'
  return isMapping(selector) && Object.keys(selector).length > 0 && !isAlias ? selector : undefined
}

/** Whether a Pod, or the pods of a workload, have all of these labels. */
export function hasPodLabels(workload: KubeObject, wanted: Mapping): boolean {
  const labels = podTemplateOf(workload)?.template.metadata?.labels
  return Object.entries(wanted).every(([key, value]) => at(labels, key) === value)
}

/** Whether a Service selects a Pod, or the pods of a workload. */
export function selects(service: KubeObject, workload: KubeObject): boolean {
  const selector = selectorOf(service)
  return !!selector && service.metadata.namespace === workload.metadata.namespace && hasPodLabels(workload, selector)
}

/** The Service's named `targetPort`s that none of these Pods or workloads has. A number needs no declaration. */
export function missingPorts(service: KubeObject, workloads: KubeObject[]): { name: string; field: Path }[] {
  const declared = workloads.flatMap((workload) => inContainers(workload, '*.ports.*')).map(({ value }) => value)
  const protocolOf = (port: unknown) => at(port, 'protocol') ?? 'TCP'
  return sitesAt(rootOf(service), 'spec.ports.*').flatMap(({ value, field }) => {
    const name = textAt(value, 'targetPort')
    const isDeclared = declared.some((port) => at(port, 'name') === name && protocolOf(port) === protocolOf(value))
    return name && !isDeclared ? [{ name, field: [...field, 'targetPort'] }] : []
  })
}

/** The Services that an Ingress or a Gateway API route sends traffic to. */
export function backendsOf(object: KubeObject): Reference[] {
  const root = rootOf(object)
  const ofIngress = ['spec.defaultBackend.service', 'spec.rules.*.http.paths.*.backend.service']
    .flatMap((path) => sitesAt(root, path))
    // With this port, AWS's load balancer controller takes the name for an action in an annotation.
    .filter(({ value }) => at(value, 'port', 'name') !== 'use-annotation')
  const ofRoute = sitesAt(root, 'spec.rules.*.backendRefs.*').filter(
    ({ value }) => !at(value, 'group') && (at(value, 'kind') ?? 'Service') === 'Service' && at(value, 'weight') !== 0,
  )
  return [...ofIngress, ...ofRoute].flatMap(({ value, field }) => {
    const name = textAt(value, 'name')
    const namespace = textAt(value, 'namespace') ?? object.metadata.namespace
    return name ? [{ target: { group: '', kind: 'Service', namespace, name }, field: [...field, 'name'] }] : []
  })
}

/** The Secret that an ExternalSecret or a SealedSecret makes. One that is owned is deleted with its maker. */
export function secretsMadeBy(object: KubeObject | undefined): { secret: ObjectRef; isOwned: boolean }[] {
  const kind = at(object, 'kind')
  if (!object || (kind !== 'ExternalSecret' && kind !== 'SealedSecret')) return []
  const { namespace, name, annotations } = object.metadata
  const target = at(object, 'spec', 'target')
  const isOwned =
    kind === 'ExternalSecret'
      ? (at(target, 'creationPolicy') ?? 'Owner') === 'Owner'
      : at(annotations, 'sealedsecrets.bitnami.com/skip-set-owner-references') !== 'true'
  return [{ secret: { group: '', kind: 'Secret', namespace, name: textAt(target, 'name') ?? name }, isOwned }]
}

export const accountOf = (object: KubeObject): string | undefined =>
  needsOf(object).find(({ target }) => target.kind === 'ServiceAccount')?.target.name
