/**
 * Why an object can't be tried, or why its refusal says nothing of the deploy: a dry run meets the cluster as it is
 * now, without the rest of the change. Each reason is a sentence.
 */

import type { ObjectRef } from '../../findings.ts'
import type { Classification } from '../../flux/failure.ts'
import { refusedBy } from '../../flux/failure-message.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { isSecret } from '../../kube/cluster.ts'
import { append } from '../../lists.ts'
import { at, listOf } from '../../repo/values.ts'
import type { BuiltObject } from '../build/output.ts'
import { defines, isBuiltIn, isDefinition, isNamespace, isOfFlux } from '../kinds.ts'
import type { IsHeldUp, Touched } from './touched.ts'

const POLICY_GROUPS =
  /(^|\.)(admissionregistration\.k8s\.io|kyverno\.io|gatekeeper\.sh|kubewarden\.io|jspolicy\.com)$|^policy\.sigstore\.dev$/
const ACCOUNT = 'flux-deploy-gate-rehearse'

/** An object to try, with the Kustomization or HelmRelease that would apply or delete it. */
export interface Subject {
  ref: ObjectRef
  applier: FluxObject
  /** The applier, or the layer that applies it, is suspended. */
  suspended?: boolean
  /** It is a delete or a hook, which comes after the applier's other objects. */
  comesLast?: boolean
}

function roleOf({ ref, mayInstall }: Touched) {
  if (mayInstall) return 'installer'
  if (isNamespace(ref)) return 'namespace'
  if (isDefinition(ref)) return 'definition'
  if (['ResourceQuota', 'LimitRange'].includes(ref.kind)) return 'limit'
  return POLICY_GROUPS.test(ref.group ?? '') ? 'policy' : 'other'
}

const isDefinitionOf = ({ versions }: Touched, ref: ObjectRef) => versions.some((it) => defines(it, ref))

export class Excuses {
  /** The change's objects, grouped once by role, so that each refusal need not search them all. */
  readonly #byRole = new Map<ReturnType<typeof roleOf>, Touched[]>()
  readonly #createdNames: Set<string>
  readonly #isHeldUp: IsHeldUp

  constructor(touched: Touched[], isHeldUp: IsHeldUp) {
    this.#isHeldUp = isHeldUp
    for (const each of touched) append(this.#byRole, roleOf(each), each)
    this.#createdNames = new Set(touched.filter(({ action }) => action === 'created').map(({ ref }) => ref.name))
  }

  /** Why no dry run, whether of an apply or a delete, can be tried. */
  static whyNoDryRun({ ref, applier, suspended }: Subject): string | undefined {
    const its = applier.kind === 'HelmRelease' ? 'Its release' : 'Its layer'
    if (applier.spec?.kubeConfig) return `${its} applies to another cluster.`
    if (applier.spec?.suspend) return `${its} is suspended.`
    if (suspended) return 'Its layer is suspended.'
    return isSecret(ref) ? 'The rehearsal never sends or reads a Secret.' : undefined
  }

  /** Why an apply of it can't be tried. */
  whyNoApplyDryRun(subject: Subject): string | undefined {
    const { ref } = subject
    const created = (role: 'namespace' | 'definition') =>
      this.#byRole.get(role)?.filter((it) => it.action === 'created' && this.#mayComeFirst(it, subject))
    const isNamespaceNew = created('namespace')?.some((it) => it.ref.name === ref.namespace)
    return (
      Excuses.whyNoDryRun(subject) ??
      (isNamespaceNew ? 'Its namespace comes in the same change.' : undefined) ??
      (created('definition')?.some((it) => isDefinitionOf(it, ref)) ? 'Its CRD comes in the same change.' : undefined)
    )
  }

  /** Why a refusal may no longer hold by the time of the deploy. */
  whyRefusalMayNotHold(subject: Subject, message: string, { cause }: Classification): string | undefined {
    const { ref } = subject
    if (message.includes('attempting to grant RBAC permissions'))
      return 'The account may not grant permissions that it does not hold.'
    if (message.includes(ACCOUNT)) return "A policy refuses the rehearsal's account, which is not Flux's."
    const some = (role: ReturnType<typeof roleOf>, test: (it: Touched) => unknown = () => true) =>
      this.#byRole.get(role)?.some((it) => this.#mayComeFirst(it, subject) && test(it))
    const quoted = [...message.matchAll(/(?=["']([^"'\s]+)["'])/g)].map(([, name = '']) => name)

    const isAboutSchema = ['missing-crd', 'invalid-field', 'immutable-field'].includes(cause)
    if (isAboutSchema && some('definition', (it) => it.action !== 'deleted' && isDefinitionOf(it, ref)))
      return 'Its CRD is changed too.'
    const isNewToSchema = cause === 'missing-crd' || message.includes('field not declared in schema')
    if (isNewToSchema && !isBuiltIn(ref) && !isOfFlux(ref) && some('installer'))
      return 'Its CRD may come with a chart or a layer in the same change.'
    if (cause === 'missing-namespace' && some('installer', (it) => it.action === 'created'))
      return 'Its namespace may come with a chart or a layer in the same change.'
    if (cause === 'missing-reference' && quoted.some((name) => name !== ref.name && this.#createdNames.has(name)))
      return 'What it refers to comes in the same change.'
    if (cause === 'quota-exceeded' && some('limit', (it) => it.ref.namespace === ref.namespace))
      return 'The quota that refuses it is changed too.'
    const [, port] = /Invalid value: (\d+): provided port is already allocated/.exec(message) ?? []
    // An applier deletes only after it has applied.
    const freesPort = ({ action, applier, versions }: Touched) =>
      (action === 'changed' || (action === 'deleted' && applier !== objectId(subject.applier))) &&
      listOf(at(versions[0], 'spec', 'ports')).some((it) => at(it, 'nodePort') === Number(port))
    if (port && some('other', freesPort)) return 'The Service that has its node port is changed too.'

    const { policies, webhook } = refusedBy(message)
    const hook = webhook ?? /failed calling webhook "([^"]+)"/.exec(message)?.[1]
    if (!hook && policies.length === 0 && cause !== 'pod-security') return undefined
    const decides = ({ ref: { kind, name }, versions }: Touched) => {
      const hasHook = (version: BuiltObject) => listOf(version.webhooks).some((each) => at(each, 'name') === hook)
      if (kind.endsWith('WebhookConfiguration')) return hook && (versions.length === 0 || versions.some(hasHook))
      // An exception, a binding or a template may bear on a policy of another name.
      const mentions = (policy: string) => name === policy || JSON.stringify(versions).includes(`"${policy}"`)
      return (
        quoted.includes(name) ||
        policies.some((policy) => mentions(policy.split('/').at(-1) ?? '')) ||
        (kind === 'ConstraintTemplate' && hook?.includes('gatekeeper'))
      )
    }
    const isRelabelled = some('namespace', (it) => it.ref.name === ref.namespace && labelsDiffer(it.versions))
    return isRelabelled || some('policy', decides) ? 'The policy that refuses it is changed too.' : undefined
  }

  /** Whether Flux can have done this part of the change by the time that it gets to the subject. */
  #mayComeFirst(other: Touched, { ref, applier, comesLast }: Subject): boolean {
    const own = objectId(applier)
    if (inventoryId(other.ref) === inventoryId(ref)) return false
    if (other.applier !== own) return !this.#isHeldUp(other.applier, own)
    if (other.unsure || other.mayInstall) return false
    if (comesLast) return true
    // A layer applies its Namespaces and CRDs first. Of all the rest, it applies none before each has passed a dry run.
    return applier.kind === 'HelmRelease' ? !other.isTemplate : isNamespace(other.ref) || isDefinition(other.ref)
  }
}

function labelsDiffer(versions: BuiltObject[]): boolean {
  const labels = versions.map(({ metadata }) =>
    Object.entries(metadata.labels ?? {}).filter(([key]) => key !== 'kubernetes.io/metadata.name'),
  )
  return new Set(labels.map((entries) => entries.sort().join())).size > 1
}
