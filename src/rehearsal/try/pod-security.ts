/**
 * Pod Security accepts a workload and refuses its pods. The API server is asked what it would do with them, in the
 * most exact of three ways that is open:
 * 1. A dry run of the Pod, which also meets the cluster's defaults, exemptions and mutating webhooks.
 * 2. A dry run of a Job with that pod, in any namespace that warns at the level or a stricter one. This needs no
 *    permission for Pods, and works for a level that the change has yet to set. Flux's own namespace is such a one.
 * 3. A dry run of the Namespace's new level, which names the running pods that break it.
 */
import { isDeepStrictEqual } from 'node:util'
import type { ObjectRef } from '../../findings.ts'
import type { Cluster, KubeObject } from '../../kube/cluster.ts'
import { mapAtMost } from '../../lists.ts'
import { at, listOf, type Mapping } from '../../repo/values.ts'
import { accountOf, podTemplateOf } from '../../workloads/references.ts'
import { type BuiltObject, refOfBuilt } from '../build/output.ts'
import {
  isCustom,
  isIdle,
  isRunByWorkload,
  isSame,
  isUnknown,
  listAll,
  POD_KINDS,
  problemAt,
  versionBefore,
  type WorkloadProblem,
} from '../compare/workload-changes.ts'
import type { ChangedObject, ChangeSet } from '../view.ts'
import { readable } from '../view.ts'
import { fieldOf, type Refusal, refusalIn, runningPodIn, underBaseline } from './pod-security-messages.ts'

export type PodProblem = WorkloadProblem & Refusal & { code: 'pod-security'; workload: ObjectRef }

/** A workload whose pods the API server could not be asked about. `object` is the changed object. */
export interface UncheckedPods {
  object: ObjectRef
  workload: ObjectRef
}

interface PodVerdicts {
  problems: PodProblem[]
  unchecked: UncheckedPods[]
}

/** A workload whose pods are to be tried, and the changed object to blame: the workload itself, or its Namespace. */
interface Subject {
  workload: BuiltObject
  cause: ChangedObject
}

const NAMESPACE = { group: '', kind: 'Namespace' }
const ENFORCE = 'pod-security.kubernetes.io/enforce'
const WARN = 'pod-security.kubernetes.io/warn'
const LEVELS = ['privileged', 'baseline', 'restricted']
const OPTIONS = { fieldManager: 'flux-deploy-gate-pods' }
const WORKLOADS_AT_ONCE = 8

const labelOf = (namespace: BuiltObject | undefined, key: string) => at(namespace, 'metadata', 'labels', key)
const rankOf = (level: unknown) => LEVELS.indexOf(String(level))
const policyOf = (namespace: BuiltObject | undefined) =>
  [ENFORCE, `${ENFORCE}-version`].map((key) => labelOf(namespace, key))
/** Without a label of its own, the level of warnings follows the enforced one. */
const warnRankOf = (namespace: BuiltObject) => rankOf(labelOf(namespace, WARN) ?? labelOf(namespace, ENFORCE))

export async function checkPodAdmission(change: ChangeSet, cluster: Cluster): Promise<PodVerdicts> {
  const admission = new PodAdmission(change, cluster)
  const subjects = await admission.subjects()
  const verdicts = await mapAtMost(WORKLOADS_AT_ONCE, subjects, (subject) => admission.judge(subject))
  return {
    problems: verdicts.filter((it) => it !== undefined && 'code' in it),
    unchecked: verdicts.flatMap((it) => (it && !('code' in it) ? [it] : [])),
  }
}

/**
 * Whether a dry run's warning says nothing more: Pod Security's verdict on that object is reported already, or the
 * warning is about a level or about pods that the change replaces.
 */
export function isSupersededWarning(object: ObjectRef, warning: string, pods: PodVerdicts, change: ChangeSet): boolean {
  if (object.kind === NAMESPACE.kind && (warning.startsWith('existing pods ') || runningPodIn(warning)))
    return !pods.unchecked.some((it) => isSame(it.object, object))
  if (!refusalIn(warning)) return false
  const edit = change.changed.find(({ ref }) => isSame(ref, { ...NAMESPACE, name: object.namespace ?? '' }))
  const isRelabelled = edit !== undefined && !isDeepStrictEqual(policyOf(edit.before), policyOf(edit.after))
  return isRelabelled || pods.problems.some(({ workload }) => isSame(workload, object))
}

class PodAdmission {
  readonly #change: ChangeSet
  readonly #cluster: Cluster
  #mayTryPods = true
  readonly #namespaceWarnings = new Map<string, Promise<string[]>>()

  constructor(change: ChangeSet, cluster: Cluster) {
    this.#change = change
    this.#cluster = cluster
  }

  /** The workloads that will make new pods, and all those of a namespace whose level the change raises. */
  async subjects(): Promise<Subject[]> {
    const { changed, now, after: view } = this.#change
    const ofWorkloads = await Promise.all(
      changed.map(async (cause): Promise<Subject[]> => {
        const { ref, after: workload, hook } = cause
        const template = workload && podTemplateOf(workload)
        // A Pod gets a dry run of its own, as any changed object does.
        if (!template || (ref.kind === 'Pod' && !hook)) return []
        const before = await versionBefore(cause, now)
        return before && !isIdle(before) && isDeepStrictEqual(podTemplateOf(before), template)
          ? []
          : [{ workload, cause }]
      }),
    )
    const own = ofWorkloads.flat()
    const ofNamespaces = await Promise.all(
      changed.map(async (cause): Promise<Subject[]> => {
        if (!isSame(cause.ref, { ...NAMESPACE, name: cause.ref.name })) return []
        const live = readable(await now.get(cause.ref))
        if (!live || rankOf(labelOf(cause.after, ENFORCE)) <= Math.max(rankOf(labelOf(live, ENFORCE)), 0)) return []
        // Pods that run are not evicted, so only what makes new ones is refused.
        const makesPods = (it: BuiltObject) => (it.kind === 'Pod' ? it.metadata.ownerReferences : it.kind !== 'Job')
        return (await listAll(view, POD_KINDS, cause.ref.name))
          .filter(
            (it) =>
              makesPods(it) && !isRunByWorkload(it) && !own.some((each) => isSame(each.cause.ref, refOfBuilt(it))),
          )
          .map((workload) => ({ workload, cause }))
      }),
    )
    return [...own, ...ofNamespaces.flat()].filter(({ workload }) => !isIdle(workload))
  }

  async judge({ workload, cause }: Subject): Promise<PodProblem | UncheckedPods | undefined> {
    const { changed, now } = this.#change
    const ref = refOfBuilt(workload)
    if (!ref.namespace || isUnknown([ref.namespace])) return undefined
    const namespaceRef = { ...NAMESPACE, name: ref.namespace }
    const live = readable(await now.get(namespaceRef))
    const edit = changed.find((it) => isSame(it.ref, namespaceRef))
    // A label that neither manifest has was put there by someone else, and stays.
    const isRelabelled = edit !== undefined && !isDeepStrictEqual(policyOf(edit.before ?? live), policyOf(edit.after))
    const level = String(labelOf(isRelabelled ? edit.after : live, ENFORCE))
    const isOwn = cause.ref.kind !== NAMESPACE.kind
    const problemOf = (refusal: Refusal, isDoubtful = false): PodProblem => ({
      ...problemAt(cause, isOwn ? fieldOf(workload, refusal) : ['metadata', 'labels', ENFORCE]),
      ...refusal,
      code: 'pod-security',
      workload: ref,
      // An operator may add to a custom resource's template.
      warning: isDoubtful || isCustom(ref),
    })

    const answer = live && !isRelabelled ? await this.#tryPod(workload) : undefined
    if (answer) return answer === 'admitted' ? undefined : problemOf(answer)
    if (rankOf(level) < 1) return undefined
    const violations =
      (await this.#tryJob(workload, level)) ?? (isOwn ? undefined : await this.#tryNamespace(workload, level))
    if (!violations) return { object: cause.ref, workload: ref }
    if (violations.length === 0) return undefined
    // If the running template breaks the level in the same way, a mutating webhook may be mending its pods.
    const before = isRelabelled ? undefined : await versionBefore(cause, now)
    const isOld = before && !isIdle(before) && isDeepStrictEqual(await this.#tryJob(before, level), violations)
    return problemOf({ level, violations }, isOld)
  }

  /** The answer is undefined if the Pod did not get as far as Pod Security. */
  async #tryPod(workload: BuiltObject): Promise<Refusal | 'admitted' | undefined> {
    const { namespace } = workload.metadata
    const own = accountOf(workload) ?? 'default'
    const exists = (name: string) => this.#change.now.get({ group: '', kind: 'ServiceAccount', namespace, name })
    // The pod's account and priority class may come in the same change. Pod Security looks at neither.
    const account = (await exists(own)) ? own : (await exists('default')) && 'default'
    const resource = await this.#cluster.resource('', 'Pod')
    if (!this.#mayTryPods || !account || !resource) return undefined
    const { metadata, spec } = templateOf(workload)
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, namespace, name: nameFor(workload) },
      spec: { ...spec, serviceAccountName: account, serviceAccount: undefined },
    }
    const { status, message, missingPermission } = await this.#cluster.dryRunCreate(resource, pod, OPTIONS)
    const refusal = refusalIn(message)
    if (!refusal && missingPermission && /\bcannot create resource /.test(message)) this.#mayTryPods = false
    // Quotas and the check for a name that is taken come after Pod Security.
    return (
      refusal ?? (status < 300 || status === 409 || /(exceeded|failed) quota/.test(message) ? 'admitted' : undefined)
    )
  }

  /** Gives the violations of a level, or nothing if no namespace would warn of them. */
  async #tryJob(workload: BuiltObject, level: string): Promise<string[] | undefined> {
    const warns = (it: BuiltObject | undefined) => it && warnRankOf(it) >= rankOf(level) && !isIdle(it)
    const { now } = this.#change
    const own = readable(await now.get({ ...NAMESPACE, name: workload.metadata.namespace ?? '' }))
    const host = warns(own) ? own : (await listAll(now, [NAMESPACE])).find(warns)
    const resource = await this.#cluster.resource('batch', 'Job')
    if (!host || !resource) return undefined
    const { metadata, spec } = templateOf(workload)
    const job = {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { namespace: host.metadata.name, name: nameFor(workload) },
      spec: { template: { metadata, spec: { ...spec, restartPolicy: 'Never' } } },
    }
    const { status, warnings } = await this.#cluster.dryRunCreate(resource, job, OPTIONS)
    const refusal = warnings.map(refusalIn).find((it) => it !== undefined)
    if (!refusal) return status < 300 || status === 409 ? [] : undefined
    return refusal.level === level ? refusal.violations : refusal.violations.flatMap(underBaseline)
  }

  /** Gives the violations of a workload's running pods. The API server names only one pod for each set of violations. */
  async #tryNamespace({ metadata }: BuiltObject, level: string): Promise<string[] | undefined> {
    const name = metadata.namespace ?? ''
    const ask = async () => {
      const resource = await this.#cluster.resource(NAMESPACE.group, NAMESPACE.kind)
      const namespace = { apiVersion: 'v1', kind: NAMESPACE.kind, metadata: { name, labels: { [ENFORCE]: level } } }
      return resource
        ? (await this.#cluster.dryRunApply(resource, namespace, { ...OPTIONS, force: true })).warnings
        : []
    }
    const warnings = this.#namespaceWarnings.get(name) ?? ask()
    this.#namespaceWarnings.set(name, warnings)
    const isOwn = (pod: string) =>
      pod.startsWith(metadata.name) && /^(-[a-z\d]+){0,2}$/.test(pod.slice(metadata.name.length))
    return (await warnings).map(runningPodIn).find((pod) => pod && isOwn(pod.name))?.violations
  }
}

/** The name of a Job must be a valid label value. */
const nameFor = ({ metadata }: KubeObject) =>
  String(metadata.name)
    .slice(0, 63)
    .replace(/[.-]+$/, '')

/** The pod as its controller would make it, with a volume for each of a StatefulSet's claims. */
function templateOf(workload: BuiltObject): { metadata: Mapping; spec: Mapping } {
  const { metadata, spec } = podTemplateOf(workload)?.template ?? {}
  const claims = listOf(at(workload, 'spec', 'volumeClaimTemplates')).map((it) => at(it, 'metadata', 'name'))
  const volumes = [
    ...listOf(spec?.volumes).filter((volume) => !claims.includes(at(volume, 'name'))),
    ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
  ]
  const { priorityClassName: _class, priority: _priority, ...rest } = { ...spec, volumes }
  return { metadata: { labels: metadata?.labels, annotations: metadata?.annotations }, spec: rest }
}
