/** Why an object can't be tried, or why its refusal says nothing of the deploy. Each reason is a sentence. */
import type { ObjectRef } from '../../findings.ts'
import type { Classification } from '../../flux/failure.ts'
import { refusedBy } from '../../flux/failure-message.ts'
import { inventoryId } from '../../flux/inventory.ts'
import type { FluxObject } from '../../flux/objects.ts'
import { at, listOf } from '../../repo/values.ts'
import type { BuiltObject } from '../build/output.ts'
import { isDefinition, isNamespace, isSecret } from '../live.ts'
import { isBuiltIn } from './normalise.ts'

const POLICY_GROUPS =
  /(^|\.)(admissionregistration\.k8s\.io|kyverno\.io|gatekeeper\.sh|kubewarden\.io|jspolicy\.com)$|^policy\.sigstore\.dev$/
const ACCOUNT = 'flux-deploy-gate-rehearse'

/** Something that the change creates, alters or deletes. */
export interface Touched {
  ref: ObjectRef
  /** Id of its layer. */
  layer: string
  action: 'created' | 'changed' | 'deleted'
  /** Its manifests, before and after, as far as we have them. */
  versions: BuiltObject[]
  /** With no base, we can't tell whether it changes. */
  unsure?: boolean
  /** It may install what we can't see: a release, its chart, or a layer that was not built. */
  opaque?: boolean
}

export interface Subject {
  ref: ObjectRef
  layer: FluxObject
  layerId: string
}

const defines = ({ ref, versions }: Touched, { group, kind }: ObjectRef) =>
  isDefinition(ref) &&
  versions.some((it) => at(it, 'spec', 'group') === group && at(it, 'spec', 'names', 'kind') === kind)

/** Known before any request. */
export function whyNotTried({ ref, layer }: Subject, touched: Touched[]): string | undefined {
  if (layer.spec?.kubeConfig) return 'Its layer applies to another cluster.'
  if (layer.spec?.suspend) return 'Its layer is suspended.'
  if (isSecret(ref)) return 'The rehearsal never sends or reads a Secret.'
  const created = touched.filter(({ action }) => action === 'created')
  if (created.some((it) => isNamespace(it.ref) && it.ref.name === ref.namespace))
    return 'Its namespace comes in the same change.'
  return created.some((it) => defines(it, ref)) ? 'Its CRD comes in the same change.' : undefined
}

/** The change may itself remove the cause of a refusal. */
export function excuseFor(
  { ref, layerId }: Subject,
  message: string,
  { cause }: Classification,
  all: Touched[],
): string | undefined {
  if (message.includes('attempting to grant RBAC permissions'))
    return 'The account may not grant permissions that it does not hold.'
  if (message.includes(ACCOUNT)) return "A policy refuses the rehearsal's account, which is not Flux's."
  // Flux tries all of a layer before it applies any, so a doubt about the same layer would not help.
  const touched = all.filter((it) => !(it.unsure && it.layer === layerId) && inventoryId(it.ref) !== inventoryId(ref))
  const some = (test: (it: Touched) => unknown) => touched.some(test)
  const names = (it: Touched) => [`"${it.ref.name}"`, `'${it.ref.name}'`].some((quoted) => message.includes(quoted))
  const mayInstall = some((it) => it.opaque && it.layer !== layerId && it.action === 'created')

  if (
    ['missing-crd', 'invalid-field', 'immutable-field'].includes(cause) &&
    some((it) => it.action !== 'deleted' && defines(it, ref))
  ) {
    return 'Its CRD is changed too.'
  }
  const isNewToSchema = cause === 'missing-crd' || message.includes('field not declared in schema')
  if (
    isNewToSchema &&
    !isBuiltIn(ref.group) &&
    !ref.group?.endsWith('.fluxcd.io') &&
    some((it) => it.opaque && it.layer !== layerId)
  ) {
    return 'Its CRD may come with a chart or a layer in the same change.'
  }
  if (cause === 'missing-namespace' && mayInstall)
    return 'Its namespace may come with a chart or a layer in the same change.'
  if (cause === 'missing-reference' && some((it) => it.action === 'created' && names(it)))
    return 'What it refers to comes in the same change.'
  const isLimit = (it: Touched) =>
    ['ResourceQuota', 'LimitRange'].includes(it.ref.kind) && it.ref.namespace === ref.namespace
  if (cause === 'quota-exceeded' && some(isLimit)) return 'The quota that refuses it is changed too.'

  const { policies, webhook } = refusedBy(message)
  const hook = webhook ?? /failed calling webhook "([^"]+)"/.exec(message)?.[1]
  if (!hook && policies.length === 0 && cause !== 'pod-security') return undefined
  const decides = (it: Touched) => {
    if (isNamespace(it.ref)) return it.ref.name === ref.namespace && labelsDiffer(it.versions)
    if (!POLICY_GROUPS.test(it.ref.group ?? '')) return false
    if (it.ref.kind.endsWith('WebhookConfiguration')) {
      return (
        hook &&
        (it.versions.length === 0 ||
          it.versions.some((version) => listOf(version.webhooks).some((each) => at(each, 'name') === hook)))
      )
    }
    // An exception, a binding or a template may bear on a policy of another name.
    const mentions = (name: string) => it.ref.name === name || JSON.stringify(it.versions).includes(`"${name}"`)
    return (
      names(it) ||
      policies.some((policy) => mentions(policy.split('/').at(-1) ?? '')) ||
      (it.ref.kind === 'ConstraintTemplate' && hook?.includes('gatekeeper'))
    )
  }
  return some(decides) ? 'The policy that refuses it is changed too.' : undefined
}

const labelsDiffer = (versions: BuiltObject[]): boolean => {
  const labels = versions.map(({ metadata }) =>
    Object.entries(metadata.labels ?? {}).filter(([key]) => key !== 'kubernetes.io/metadata.name'),
  )
  return new Set(labels.map((entries) => entries.sort().join())).size > 1
}
