/** Sends the dry runs of one object, in the way that kustomize-controller or Helm would apply or delete it. */
import { idOf, type ObjectRef } from '../../findings.ts'
import type { Classification } from '../../flux/failure.ts'
import { type ApplierKind, FIELD_MANAGERS } from '../../flux/ownership.ts'
import type { ApiError, Cluster, DryRun, Resource } from '../../kube/cluster.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'
import { isOfFlux } from '../kinds.ts'
import type { Retrier } from '../retrier.ts'
import { Excuses, type Subject } from './excuses.ts'
import { dropUndeclared, isConverted, normalised } from './normalise.ts'

/** What came of trying one object. */
export interface Trial {
  /** Why it was not tried, or why the answer says nothing of the deploy. */
  notRehearsed?: string
  /** The error, worded as kustomize-controller words it. */
  refusal?: { message: string; cause: Classification; reason: string }
  /** What would be stored. */
  result?: BuiltObject
  warnings?: string[]
  /** Flux would delete it and create it anew. */
  recreated?: boolean
  /** The unknown fields that Flux would leave out. */
  dropped?: string[]
}

/** `merge` and `create` are how Helm writes a release that it does not apply server-side. `recreate` follows a delete. */
export interface Write {
  method: 'apply' | 'merge' | 'create' | 'recreate'
  object: BuiltObject
}

function applyError(ref: ObjectRef, { status, reason, message }: DryRun): string {
  if (status === 404) return `${idOf(ref)} not found: ${message}`
  return `${idOf(ref)} dry-run failed${reason && ` (${reason})`}: ${message}`
}

const deleteError = (ref: ObjectRef, { message }: DryRun) =>
  `delete failed, errors: ${idOf(ref)} delete failed: ${message};`

const isAboutPermission = (message: string) => /\bcannot \w+ resource /.test(message)

export const failureOf = ({ applier }: Subject, message: string) => ({
  kind: applier.kind,
  reason: applier.kind === 'HelmRelease' ? 'UpgradeFailed' : 'ReconciliationFailed',
  message,
})

export class DryRuns {
  /** The dry runs that RBAC refused. */
  readonly forbidden: (ApiError['request'] & { name: string })[] = []
  readonly #cluster: Cluster
  readonly #retrier: Retrier
  readonly #excuses: Excuses
  /** The kinds whose dry runs went on failing for a transient cause. More of them would only add to the load. */
  readonly #givenUp = new Set<Resource['plural']>()
  /** RBAC has let a dry run of some kind through, other than Flux's own, which the deploy's account may patch too. */
  #wasAllowed = false

  constructor(cluster: Cluster, retrier: Retrier, excuses: Excuses) {
    this.#cluster = cluster
    this.#retrier = retrier
    this.#excuses = excuses
  }

  /** Flux's own refusal of an object that the change leaves as it is, if that would still hold. Nothing is sent. */
  recall(subject: Subject, message = ''): Trial {
    if (
      !message.includes(`${idOf(subject.ref)} `) ||
      isAboutPermission(message) ||
      this.#excuses.whyNoApplyDryRun(subject)
    )
      return {}
    const trial = this.#refused(subject, message)
    return trial.refusal?.cause.class === 'transient' ? {} : trial
  }

  async write(subject: Subject, { method, object: built }: Write): Promise<Trial> {
    const { ref, applier } = subject
    const refuse = (error: string) => this.#refused(subject, `${idOf(ref)} ${error}`)
    const { namespace } = built.metadata
    if (typeof (namespace ?? '') !== 'string') {
      const complaint = `.metadata.namespace: expected string, got ${JSON.stringify(namespace)}`
      return refuse(`dry-run failed: failed to create typed patch object: ${complaint}`)
    }
    const notRehearsed = this.#excuses.whyNoApplyDryRun(subject)
    if (notRehearsed) return { notRehearsed }
    const { group, version, kind } = typeOfBuilt(built)
    const resource = await this.#cluster.resource(group, kind, version)
    if (resource?.version !== version)
      return refuse(`dry-run failed: no matches for kind "${kind}" in version "${built.apiVersion}"`)
    if (resource.namespaced && !ref.namespace)
      return refuse('namespace not specified: the server could not find the requested resource')

    const isOfLayer = applier.kind === 'Kustomization'
    const object = isOfLayer ? normalised(built) : built
    const options = { fieldManager: FIELD_MANAGERS[applier.kind as ApplierKind], force: true }
    const dropped: string[] = []
    const send = async (): Promise<DryRun<BuiltObject>> => {
      const request = (
        { apply: 'dryRunApply', merge: 'dryRunMerge', create: 'dryRunCreate', recreate: 'dryRunCreate' } as const
      )[method]
      const answer = await this.#cluster[request](resource, object, options)
      const fields = isOfLayer && isConverted(object) ? dropUndeclared(object, answer.message) : []
      dropped.push(...fields)
      if (fields.length > 0) return send()
      // A create is validated and admitted before it meets the old object, which would be gone by then.
      const metTheOld =
        answer.reason === 'AlreadyExists' ||
        (method === 'recreate' && /already allocated|exceeded quota/.test(answer.message))
      return metTheOld ? { ...answer, status: 200 } : answer
    }
    return { ...(await this.#try(subject, resource, send, applyError)), dropped }
  }

  async delete(subject: Subject): Promise<Trial> {
    const { ref } = subject
    const notRehearsed = Excuses.whyNoDryRun(subject)
    const resource = notRehearsed ? undefined : await this.#cluster.resource(ref.group ?? '', ref.kind)
    if (!resource) return { notRehearsed }
    const send = async () => {
      const answer = await this.#cluster.dryRunDelete(resource, ref)
      return answer.status === 404 && answer.reason === 'NotFound' ? { ...answer, status: 200 } : answer
    }
    return this.#try(subject, resource, send, deleteError)
  }

  /** Whether RBAC refuses the account even a ConfigMap, so that it lacks the whole role and not just some kinds. */
  async mayTryNothing(): Promise<boolean> {
    const [refused] = this.forbidden
    const resource = refused && !this.#wasAllowed && (await this.#cluster.resource('', 'ConfigMap'))
    if (!resource) return false
    const probe = { namespace: refused.namespace ?? 'default', name: refused.name }
    return (await this.#cluster.dryRunDelete(resource, probe)).missingPermission
  }

  async #try(
    subject: Subject,
    resource: Resource,
    send: () => Promise<DryRun>,
    word: typeof applyError,
  ): Promise<Trial> {
    const { ref } = subject
    if (this.#givenUp.has(resource.plural)) return { notRehearsed: 'Dry runs of its kind kept failing.' }
    const attempt = async (): Promise<Trial> => {
      const answer = await send()
      if (answer.missingPermission && isAboutPermission(answer.message)) {
        this.forbidden.push({ ...answer.request, name: ref.name })
        return { notRehearsed: 'The account may not try its kind.' }
      }
      this.#wasAllowed ||= !isOfFlux(ref)
      if (answer.status >= 300) return this.#refused(subject, word(ref, answer), answer.reason)
      return { result: answer.object as BuiltObject | undefined, warnings: answer.warnings }
    }
    const trial = await this.#retrier.repeat(
      idOf(ref),
      attempt,
      ({ refusal }) => refusal && failureOf(subject, refusal.message),
    )
    if (trial.refusal?.cause.class === 'transient') this.#givenUp.add(resource.plural)
    return trial
  }

  #refused(subject: Subject, message: string, reason = ''): Trial {
    const cause = this.#retrier.classify(failureOf(subject, message))
    const notRehearsed = this.#excuses.whyRefusalMayNotHold(subject, message, cause)
    return notRehearsed ? { notRehearsed } : { refusal: { message, cause, reason } }
  }
}
