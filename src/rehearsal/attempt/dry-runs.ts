/** Sends the dry runs of one object, as Flux would apply or prune it. */
import { idOf, type ObjectRef } from '../../findings.ts'
import type { Classification } from '../../flux/failure.ts'
import type { ReportedFailure } from '../../flux/failure-errors.ts'
import type { ApiError, Resource } from '../../kube/cluster.ts'
import type { DryRun } from '../../kube/dry-run.ts'
import { at } from '../../repo/values.ts'
import { type BuiltObject, typeOfBuilt } from '../build/output.ts'
import { hasStandIn } from '../build/unknown.ts'
import type { Edit } from '../compare/edits.ts'
import { FIELD_MANAGER, type Live } from '../live.ts'
import { isMarked } from '../plan.ts'
import { excuseFor, type Subject, type Touched, whyNotTried } from './excuses.ts'
import { dropUndeclared, isConverted, normalised } from './normalise.ts'
import type { Retrier } from './retrier.ts'

export interface Trial {
  notRehearsed?: string
  /** In Flux's words. */
  refusal?: { message: string; cause: Classification; reason: string }
  /** What would be stored. */
  result?: BuiltObject
  recreated?: boolean
  dropped?: string[]
}

const failureOf = (message: string): ReportedFailure => ({
  kind: 'Kustomization',
  reason: 'ReconciliationFailed',
  message,
})

function applyError(ref: ObjectRef, { status, reason, message }: DryRun): string {
  if (status === 404) return `${idOf(ref)} not found: ${message}`
  return `${idOf(ref)} dry-run failed${reason && ` (${reason})`}: ${message}`
}

const isAboutPermission = (message: string) => /\bcannot \w+ resource /.test(message)

const deleteError = (ref: ObjectRef, { message }: DryRun) =>
  `delete failed, errors: ${idOf(ref)} delete failed: ${message};`

export class DryRuns {
  readonly forbidden: ApiError['request'][] = []
  readonly #live: Live
  readonly #retrier: Retrier
  readonly #touched: Touched[]
  /** Kinds whose dry runs went on failing for a passing cause. More of them would only add to the load. */
  readonly #givenUp = new Set<Resource['plural']>()

  constructor(live: Live, retrier: Retrier, touched: Touched[]) {
    this.#live = live
    this.#retrier = retrier
    this.#touched = touched
  }

  /** What Flux has said of an object that the change leaves as it is, if that would still hold. Nothing is sent. */
  recall({ plan, ref }: Edit): Trial {
    const subject = { ref, layer: plan.layer, layerId: plan.id }
    const { refusal: message = '' } = plan
    if (!message.includes(`${idOf(ref)} `) || isAboutPermission(message) || whyNotTried(subject, this.#touched))
      return {}
    const trial = this.#refused(subject, message)
    return trial.refusal?.cause.class === 'transient' ? {} : trial
  }

  async apply({ plan, ref, object: built, live, encrypted }: Edit): Promise<Trial> {
    const subject = { ref, layer: plan.layer, layerId: plan.id }
    const { namespace } = built.metadata
    if (typeof (namespace ?? '') !== 'string') {
      const complaint = `.metadata.namespace: expected string, got ${JSON.stringify(namespace)}`
      return this.#refused(subject, `${idOf(ref)} dry-run failed: failed to create typed patch object: ${complaint}`)
    }
    const notRehearsed =
      whyNotTried(subject, this.#touched) ??
      (encrypted ? 'It is encrypted.' : undefined) ??
      (hasStandIn(JSON.stringify(built)) ? 'It uses a variable that may come from a Secret.' : undefined)
    if (notRehearsed) return { notRehearsed }
    const type = typeOfBuilt(built)
    const resource = await this.#live.resource(type)
    if (resource?.version !== type.version) {
      return this.#refused(
        subject,
        `${idOf(ref)} dry-run failed: no matches for kind "${ref.kind}" in version "${built.apiVersion}"`,
      )
    }
    if (resource.namespaced && !ref.namespace) {
      return this.#refused(
        subject,
        `${idOf(ref)} namespace not specified: the server could not find the requested resource`,
      )
    }

    const { cluster } = this.#live
    const object = normalised(built)
    const dropped: string[] = []
    const send = async (): Promise<DryRun<BuiltObject>> => {
      const answer = await cluster.dryRunApply(resource, object, { fieldManager: FIELD_MANAGER, force: true })
      const fields = isConverted(object) ? dropUndeclared(object, answer.message) : []
      dropped.push(...fields)
      return fields.length > 0 ? send() : answer
    }
    const trial = { ...(await this.#try(subject, resource, send, applyError)), dropped }
    const isForced =
      at(plan.layer.spec, 'force') === true ||
      [object, live].some((it) => it && isMarked(it.metadata, 'force', 'enabled'))
    // Flux takes every invalid update for one of an immutable field.
    const mayBeImmutable =
      trial.refusal &&
      (trial.refusal.reason === 'Invalid' || /is immutable|immutable field/.test(trial.refusal.message))
    return live && isForced && mayBeImmutable
      ? { ...(await this.#recreate(subject, resource, object)), dropped }
      : trial
  }

  async delete(subject: Subject): Promise<Trial> {
    const notRehearsed = whyNotTried(subject, [])
    const resource = notRehearsed ? undefined : await this.#live.resource(subject.ref)
    if (!resource) return { notRehearsed }
    const send = async () => {
      const answer = await this.#live.cluster.dryRunDelete(resource, subject.ref)
      return answer.status === 404 && answer.reason === 'NotFound' ? { ...answer, status: 200 } : answer
    }
    return this.#try(subject, resource, send, deleteError)
  }

  /** A create of the same name is validated and admitted before it meets the old object. */
  async #recreate(subject: Subject, resource: Resource, object: BuiltObject): Promise<Trial> {
    const deleted = await this.delete(subject)
    if (deleted.refusal || deleted.notRehearsed) return { ...deleted, recreated: true }
    const send = async () => {
      const answer = await this.#live.cluster.dryRunCreate(resource, object, { fieldManager: FIELD_MANAGER })
      const metTheOld = answer.reason === 'AlreadyExists' || /already allocated|exceeded quota/.test(answer.message)
      return metTheOld ? { ...answer, status: 200 } : answer
    }
    return { ...(await this.#try(subject, resource, send, applyError)), recreated: true }
  }

  async #try(
    subject: Subject,
    resource: Resource,
    send: () => Promise<DryRun>,
    word: typeof applyError,
  ): Promise<Trial> {
    if (this.#givenUp.has(resource.plural)) return { notRehearsed: 'Dry runs of its kind kept failing.' }
    const attempt = async (): Promise<Trial> => {
      const answer = await send()
      if (answer.status < 300) return { result: answer.object as BuiltObject | undefined }
      if (!answer.missingPermission || !isAboutPermission(answer.message)) {
        return this.#refused(subject, word(subject.ref, answer), answer.reason)
      }
      this.forbidden.push(answer.request)
      return { notRehearsed: 'The account may not try its kind.' }
    }
    const trial = await this.#retrier.repeat(
      idOf(subject.ref),
      attempt,
      ({ refusal }) => refusal && failureOf(refusal.message),
    )
    if (trial.refusal?.cause.class === 'transient') this.#givenUp.add(resource.plural)
    return trial
  }

  #refused(subject: Subject, message: string, reason = ''): Trial {
    const cause = this.#retrier.classify(failureOf(message))
    const notRehearsed = excuseFor(subject, message, cause, this.#touched)
    return notRehearsed ? { notRehearsed } : { refusal: { message, cause, reason } }
  }
}
