/** The kinds that the rehearsal treats in a way of their own. */
import { FLUX_GROUPS, type FluxKind } from '../flux/objects.ts'
import { at } from '../repo/values.ts'
import type { GroupKind } from './view.ts'

export const DEFINITION = { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' }

export const isOfKind = (ref: GroupKind, { group, kind }: GroupKind): boolean =>
  ref.group === group && ref.kind === kind
export const isNamespace = (ref: GroupKind): boolean => isOfKind(ref, { group: '', kind: 'Namespace' })
export const isDefinition = (ref: GroupKind): boolean => isOfKind(ref, DEFINITION)
export const defines = (crd: unknown, { group, kind }: GroupKind): boolean =>
  at(crd, 'spec', 'group') === group && at(crd, 'spec', 'names', 'kind') === kind
export const isFlux = (ref: GroupKind, kind: FluxKind): boolean => isOfKind(ref, { group: FLUX_GROUPS[kind], kind })
export const isApplier = (ref: GroupKind): boolean => isFlux(ref, 'Kustomization') || isFlux(ref, 'HelmRelease')
export const isOfFlux = ({ group = '' }: GroupKind): boolean => group.endsWith('.fluxcd.io')

/** The groups of client-go. Those of CRDs and APIServices are not among them. */
const BUILT_IN =
  /^(|apps|batch|autoscaling|policy|(admissionregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/

export const isBuiltIn = ({ group = '' }: GroupKind): boolean => BUILT_IN.test(group)

const CLUSTER_SCOPED =
  /^(Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|CSI(Driver|Node)|VolumeAttachment|CertificateSigningRequest|ComponentStatus|IPAddress|ServiceCIDR|ResourceSlice|DeviceTaintRule|FlowSchema|PriorityLevelConfiguration|Cluster(TrustBundle|Role|RoleBinding|Issuer|Policy|SecretStore)|\w+Class|\w+WebhookConfiguration|\w+AdmissionPolicy(Binding)?)$/

/** Kubernetes' own kinds that have no namespace, and custom kinds named like them. It serves where no server can say. */
export const seemsNamespaced = ({ kind }: GroupKind): boolean => !CLUSTER_SCOPED.test(kind)

/** Whether a ConfigMap or a Secret may have this key. */
export const isDataKey = (key: string): boolean => /^[\w.-]{1,253}$/.test(key)
