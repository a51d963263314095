/** The fields of Flux's objects and Events that the gate reads, and how their ids and references are spelled. */
import { idOf, type ObjectRef } from '../findings.ts'
import type { KubeObject, Resource } from '../kube/cluster.ts'

const SOURCE_GROUP = 'source.toolkit.fluxcd.io'

export const FLUX_GROUPS = {
  Kustomization: 'kustomize.toolkit.fluxcd.io',
  HelmRelease: 'helm.toolkit.fluxcd.io',
  GitRepository: SOURCE_GROUP,
  OCIRepository: SOURCE_GROUP,
  Bucket: SOURCE_GROUP,
  HelmChart: SOURCE_GROUP,
  HelmRepository: SOURCE_GROUP,
  ExternalArtifact: SOURCE_GROUP,
  ArtifactGenerator: 'source.extensions.fluxcd.io',
  ResourceSet: 'fluxcd.controlplane.io',
} as const
export type FluxKind = keyof typeof FLUX_GROUPS
export const isFluxKind = (kind: string): kind is FluxKind => Object.hasOwn(FLUX_GROUPS, kind)

export const isKind = (id: string, kind: FluxKind): boolean => id.startsWith(`${kind}/`)

export const isLayerKind = (kind: string): kind is 'Kustomization' | 'HelmRelease' =>
  kind === 'Kustomization' || kind === 'HelmRelease'

export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt'
export const RESET_AT = 'reconcile.fluxcd.io/resetAt'

export interface Condition {
  type: string
  status: string
  reason?: string
  message?: string
  observedGeneration?: number
  lastTransitionTime?: string
  lastUpdateTime?: string
}

export interface Reference {
  kind?: string
  namespace?: string
  name: string
}

export interface Artifact {
  revision: string
  digest?: string
  url?: string
  lastUpdateTime?: string
  metadata?: Record<string, string>
}

/** A Kustomization's history has the first fields, a HelmRelease's the last. */
export interface HistoryEntry {
  digest?: string
  firstReconciled?: string
  lastReconciled?: string
  lastReconciledStatus?: string
  totalReconciliations?: number
  metadata?: { revision?: string; originRevision?: string }
  lastDeployed?: string
}

/** The spec of a HelmChart, or of a release's template for one. */
export interface ChartSpec {
  chart?: string
  version?: string
  sourceRef?: Reference
  reconcileStrategy?: string
  valuesFiles?: string[]
}

interface ReleaseAction {
  remediation?: { retries?: number; remediateLastFailure?: boolean; strategy?: string }
  strategy?: { name?: string }
}

/** The fields that the gate reads, of every Flux kind. */
export interface FluxObject extends KubeObject {
  kind: FluxKind
  spec?: {
    suspend?: boolean
    sourceRef?: Reference
    dependsOn?: (Reference & { readyExpr?: string })[]
    kubeConfig?: object
    wait?: boolean
    healthChecks?: Reference[]
    deletionPolicy?: string
    path?: string
    type?: string
    ref?: { branch?: string; name?: string; tag?: string; semver?: string; commit?: string; digest?: string }
    sources?: (Reference & { alias: string })[]
    artifacts?: { name: string }[]
    pathPattern?: string
    postBuild?: { substituteFrom?: Reference[] }
    chart?: { spec?: ChartSpec }
    chartRef?: Reference
    valuesFrom?: Reference[]
    install?: ReleaseAction
    upgrade?: ReleaseAction
  }
  status?: {
    conditions?: Condition[]
    observedGeneration?: number
    lastHandledReconcileAt?: string
    lastAppliedRevision?: string
    lastAttemptedGeneration?: number
    lastAttemptedRevision?: string
    lastAttemptedRevisionDigest?: string
    lastAttemptedReleaseAction?: string
    failures?: number
    installFailures?: number
    upgradeFailures?: number
    artifact?: Artifact
    observedSourceArtifactRevision?: string
    observedSourcesDigest?: string
    history?: HistoryEntry[]
    inventory?: { entries?: { id: string }[] } | { name: string; digest?: string }[]
  }
}

export const EVENTS: Resource = { group: '', version: 'v1', kind: 'Event', plural: 'events', namespaced: true }

export const eventsAbout = ({ kind, namespace, name }: ObjectRef) => ({
  group: '',
  kind: 'Event',
  namespace,
  fieldSelector: `involvedObject.kind=${kind},involvedObject.name=${name}`,
})

/** A core/v1 Event. */
export interface KubeEvent extends KubeObject {
  involvedObject: ObjectRef & { apiVersion?: string; uid?: string; fieldPath?: string }
  type?: string
  reason?: string
  message?: string
  count?: number
  firstTimestamp?: string | null
  lastTimestamp?: string | null
  eventTime?: string | null
}

export const refOf = ({ kind, metadata: { namespace, name } }: FluxObject): ObjectRef => ({
  group: FLUX_GROUPS[kind],
  kind,
  namespace,
  name,
})

export const requestTokenOf = (object: FluxObject): string | undefined => object.metadata.annotations?.[REQUESTED_AT]

/** Someone has asked for a pass that has not ended yet. */
export const hasPendingToken = (object: FluxObject): boolean =>
  ![undefined, object.status?.lastHandledReconcileAt].includes(requestTokenOf(object))

export const objectId = (object: FluxObject): string => idOf(refOf(object))

/** The id of what `reference` names; Flux defaults its namespace to the referrer's. */
export const referenceId = (from: FluxObject, reference: Reference): string =>
  idOf({
    kind: reference.kind ?? from.kind,
    namespace: reference.namespace || from.metadata.namespace,
    name: reference.name,
  })

export function refOfId(id: string): ObjectRef & { namespace: string } {
  const [kind = '', namespace = '', name = ''] = id.split('/')
  return { group: isFluxKind(kind) ? FLUX_GROUPS[kind] : undefined, kind, namespace, name }
}

/** `namespace/name`, as selections spell it. */
export const shortName = (id: string): string => id.slice(id.indexOf('/') + 1)

export const sourceIdOf = (object: FluxObject): string | undefined =>
  object.spec?.sourceRef && referenceId(object, object.spec.sourceRef)

export const dependencyIds = (object: FluxObject): string[] =>
  (object.spec?.dependsOn ?? []).map(({ name, namespace }) => referenceId(object, { name, namespace }))

export const checksHealthOf = (layer: FluxObject, childId: string): boolean =>
  layer.spec?.wait === true || (layer.spec?.healthChecks ?? []).some((check) => referenceId(layer, check) === childId)

export function labelledOwner(
  { metadata: { labels } }: KubeObject,
  kind: FluxKind,
  prefix: string,
): string | undefined {
  const [name, namespace] = [labels?.[`${prefix}/name`], labels?.[`${prefix}/namespace`]]
  return name && namespace ? idOf({ kind, namespace, name }) : undefined
}

/** The Kustomization that last applied an object. */
export const ownerIdOf = (object: KubeObject): string | undefined =>
  labelledOwner(object, 'Kustomization', FLUX_GROUPS.Kustomization)

export const resourceSetIdOf = (object: KubeObject): string | undefined =>
  labelledOwner(object, 'ResourceSet', `resourceset.${FLUX_GROUPS.ResourceSet}`)

/** The annotation that pauses a kind which has no `spec.suspend`. */
export const pauseAnnotationOf = (kind: string): string | undefined =>
  kind === 'ArtifactGenerator' || kind === 'ResourceSet' ? `${FLUX_GROUPS[kind]}/reconcile` : undefined

export const isSuspended = ({ kind, spec, metadata }: FluxObject): boolean =>
  spec?.suspend === true || metadata.annotations?.[pauseAnnotationOf(kind) ?? '']?.toLowerCase() === 'disabled'

/** Epoch milliseconds. NaN, which loses every comparison, when the time is unknown. */
export const timeOf = (timestamp: string | null | undefined): number => Date.parse(timestamp ?? '')

/** The revision and origin of an Event's first occurrence: a repeat leaves them as they were. */
export const revisionsOf = ({ metadata }: KubeEvent): (string | undefined)[] =>
  ['revision', 'originRevision'].map((key) => metadata.annotations?.[`kustomize.toolkit.fluxcd.io/${key}`])

export const lastSeenAt = (event: KubeEvent): number =>
  timeOf(event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp)

export const newestFirst = (a: KubeEvent, b: KubeEvent): number => lastSeenAt(b) - lastSeenAt(a)
