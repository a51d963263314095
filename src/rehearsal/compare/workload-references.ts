/** The references of pods, Services and routes that a change breaks. One that was broken already is left out. */
import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, parseInventoryId } from '../../flux/inventory.ts'
import { CLAIM } from '../../flux/ownership.ts'
import { mapAtMost } from '../../lists.ts'
import { at, mentions, type Path } from '../../repo/values.ts'
import { ROUTING_KINDS } from '../../workloads/index.ts'
import { INGRESS } from '../../workloads/ingress.ts'
import {
  accountOf,
  backendsOf,
  containersIn,
  needsOf,
  type Reference,
  secretsMadeBy,
} from '../../workloads/references.ts'
import { hookEventsOf } from '../build/helm/manifests.ts'
import { type BuiltObject, refOfBuilt } from '../build/output.ts'
import { couldBe } from '../build/stand-ins.ts'
import { type ChangedObject, type ChangeSet, readable } from '../view.ts'
import { type ServiceProblem, serviceProblems } from './services.ts'
import { claimPrefixesOf } from './stateful-sets.ts'
import {
  controllerOf,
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
} from './workload-changes.ts'

export interface MissingReference extends WorkloadProblem {
  code: 'pod-reference-missing' | 'backend-missing'
  /** The workload, claim or route that names the target. */
  user: ObjectRef
  target: ObjectRef
  /** It is set if the target will exist, but without this key. */
  key?: string
  /** The target exists now, and the change removes it. */
  removed: boolean
  /** The user is a hook that runs before its release creates the target. */
  comesTooLate: boolean
  /** The id of something in the change that may create the target. */
  supplier?: string
}

export type ReferenceProblem = MissingReference | ServiceProblem

type KeyedReference = Reference & { key?: string }

const LOOKUPS_AT_ONCE = 8
const ROUTES = [INGRESS, ...ROUTING_KINDS.filter(({ kind }) => kind !== 'Gateway')]
/** Kubernetes makes these in every namespace. */
const ALWAYS_THERE = ['ServiceAccount/default', 'ConfigMap/kube-root-ca.crt']
/** The kinds of object that may name an object of each kind. */
const USERS_OF = new Map([
  ['Service', ROUTES],
  ['StorageClass', [CLAIM, ...POD_KINDS]],
  ...['ConfigMap', 'Secret', 'ServiceAccount', CLAIM.kind].map((kind) => [kind, POD_KINDS] as const),
])

const keysOf = (object: BuiltObject | undefined): string[] =>
  ['data', 'binaryData', 'stringData'].flatMap((field) => Object.keys(at(object, field) ?? {}))

/** What an object can't do without. A workload that runs no pod needs nothing. */
function referencesOf(object: BuiltObject | undefined): KeyedReference[] {
  if (!object || isIdle(object)) return []
  const isRoute = ROUTES.some(({ kind }) => kind === object.kind)
  return isRoute ? backendsOf(object) : needsOf(object).filter(({ optional }) => !optional)
}

export async function referenceProblems(change: ChangeSet): Promise<ReferenceProblem[]> {
  const references = new References(change)
  return (await Promise.all([references.missing(), serviceProblems(change)])).flat()
}

class References {
  readonly #change: ChangeSet
  /** The changed objects, by inventory id. A Secret that goes with its owner has an entry too, naming the owner. */
  readonly #changed: Map<string, ChangedObject>

  constructor(change: ChangeSet) {
    this.#change = change
    const kept = change.changed.flatMap(({ after }) => secretsMadeBy(after)).map(({ secret }) => inventoryId(secret))
    const lostSecrets = change.changed.flatMap(({ ref, applier, before }) =>
      secretsMadeBy(before)
        .filter(({ secret, isOwned }) => isOwned && !kept.includes(inventoryId(secret)))
        .map(({ secret }) => [inventoryId(secret), { ref, applier }] as const),
    )
    this.#changed = new Map([...lostSecrets, ...change.changed.map((it) => [inventoryId(it.ref), it] as const)])
  }

  async missing(): Promise<MissingReference[]> {
    const users = [...this.#change.changed.flatMap(({ after }) => after ?? []), ...(await this.#unchangedUsers())]
    const uses = users.flatMap((user) => referencesOf(user).map((reference) => ({ user, reference })))
    const problems = await mapAtMost(LOOKUPS_AT_ONCE, uses, ({ user, reference }) => this.#problemOf(user, reference))
    return problems.filter((problem) => problem !== undefined)
  }

  #changeOf(ref: ObjectRef): ChangedObject | undefined {
    return this.#changed.get(inventoryId(ref))
  }

  /** The unchanged objects that may need what the change deletes, or a key that it drops. */
  async #unchangedUsers(): Promise<BuiltObject[]> {
    const { now, after: view, unlistedUsersOf } = this.#change
    const lists = new Map<string, Promise<BuiltObject[]>>()
    for (const [targetId, each] of this.#changed) {
      const target = parseInventoryId(targetId)
      const { kind, namespace } = target
      const kinds = USERS_OF.get(kind)
      if (!kinds || isCustom(target)) continue
      const keys = keysOf(each.after)
      if (each.after && keysOf(await versionBefore(each, now)).every((key) => keys.includes(key))) continue
      // A route may name a Service of another namespace.
      const where = kind === 'Service' ? undefined : namespace
      const id = [kinds[0]?.kind, where].join()
      if (!lists.has(id)) lists.set(id, listAll(view, kinds, where))
      lists.set(targetId, unlistedUsersOf(target))
    }
    const objects = new Set((await Promise.all(lists.values())).flat())
    return [...objects].filter((object) => !this.#changeOf(refOfBuilt(object)) && !isRunByWorkload(object))
  }

  async #problemOf(object: BuiltObject, reference: KeyedReference): Promise<MissingReference | undefined> {
    const { now, after } = this.#change
    const { target, key, field } = reference
    const user = refOfBuilt(object)
    const [userChange, targetChange] = [this.#changeOf(user), this.#changeOf(target)]
    if (isUnknown([target, key]) || ALWAYS_THERE.includes(`${target.kind}/${target.name}`)) return undefined
    const before = userChange ? await versionBefore(userChange, now) : object
    const isOld = referencesOf(before).some((it) => isSame(it.target, target) && it.key === key)
    if (isOld && !targetChange) return undefined

    const [targetNow, targetAfter] = await Promise.all([now.get(target), targetChange?.after ?? after.get(target)])
    const targetBefore = targetChange?.before ?? readable(targetNow)
    const comesTooLate = targetNow === undefined && runsBefore(userChange, targetChange)
    const willLack =
      key === undefined
        ? targetAfter === undefined || (targetAfter === 'unreadable' && targetChange !== undefined)
        : typeof targetAfter === 'object' && !willHaveKey(key, targetAfter, readable(targetNow), targetChange)
    const removed =
      targetChange !== undefined && (key === undefined ? targetNow !== undefined : keysOf(targetBefore).includes(key))
    // We can't read Secrets, so we know only of those that the change removes.
    const isBroken = willLack && (removed || (!isOld && target.kind !== 'Secret'))
    if (!isBroken && !comesTooLate) return undefined
    if (this.#comesWithChange(target) || !(await this.#wouldUse(object, before, target))) return undefined

    // An old reference is broken by the change to its target, and a new one by the change that adds it.
    const blamed = isOld
      ? targetChange && problemAt(targetChange, key ? keyField(targetBefore, key) : [])
      : userChange && problemAt(userChange, field)
    if (!blamed) return undefined
    const supplier = targetChange?.after ? undefined : await this.#supplierOf(target, object)
    const code = target.kind === 'Service' ? 'backend-missing' : 'pod-reference-missing'
    // An operator may put a custom resource's template to any use.
    const warning = code === 'backend-missing' || supplier !== undefined || isCustom(user)
    return { ...blamed, code, user, target, key, removed, comesTooLate, supplier, warning }
  }

  /** Whether the change may make a target that no build names: a StatefulSet's claim, or a name with a variable. */
  #comesWithChange({ kind, namespace = '', name }: ObjectRef): boolean {
    return this.#change.changed.some(({ ref, after }) => {
      if (!after || !couldBe(ref.namespace ?? '', namespace)) return false
      if (ref.kind === kind) return isUnknown(ref) && couldBe(ref.name, name)
      return kind === CLAIM.kind && claimPrefixesOf(after).includes(name.replace(/\d+$/, ''))
    })
  }

  /** Whether a volume of this class would have to be made for a claim, or for the claims of a workload. */
  async #needsVolume(object: BuiltObject, className: string): Promise<boolean> {
    const { now, after } = this.#change
    const { namespace, name } = object.metadata
    const isOfClass = (it: unknown) => at(it, 'spec', 'storageClassName') === className
    const phaseOf = (it: unknown) => at(it, 'status', 'phase')
    // A class that exists only as a name still binds a claim to a free volume that was made by hand.
    const volumes = await after.list({ group: '', kind: 'PersistentVolume' })
    if (volumes === 'unreadable' || volumes.some((it) => isOfClass(it) && (phaseOf(it) ?? 'Available') === 'Available'))
      return false
    const lastOrdinal = Number(at(object, 'spec', 'replicas') ?? 1) - 1
    const names = object.kind === CLAIM.kind ? [name] : claimPrefixesOf(object).map((prefix) => prefix + lastOrdinal)
    const claims = await Promise.all(names.map((name) => now.get({ ...CLAIM, namespace, name })))
    return claims.length === 0 || claims.some((claim) => !claim || (isOfClass(claim) && phaseOf(claim) === 'Pending'))
  }

  /** Whether an object that names the target would ever come to use it. */
  async #wouldUse(object: BuiltObject, before: BuiltObject | undefined, target: ObjectRef): Promise<boolean> {
    const { changed, now } = this.#change
    const ref = refOfBuilt(object)
    if (target.kind === 'StorageClass') return this.#needsVolume(object, target.name)
    // A Job runs once, unless it is a hook.
    if (ref.kind === 'Job' && !this.#changeOf(ref)?.hook && before && isDeepStrictEqual(before.spec, object.spec))
      return Boolean(at(await now.get(ref), 'status', 'active'))
    const owner = controllerOf(object)
    const stopsNamingIt = ({ ref: { name }, before, after }: ChangedObject) =>
      (name === owner?.name || mentions(before?.spec, target.name)) && !mentions(after?.spec, target.name)
    // An operator replaces or deletes its pods when their custom resource stops naming the target.
    return !owner || !changed.some((it) => isCustom(it.ref) && it.ref.namespace === ref.namespace && stopsNamingIt(it))
  }

  /** What in the change may create a target that no build has. */
  async #supplierOf(target: ObjectRef, user: BuiltObject): Promise<string | undefined> {
    const { changed, now, supplierOf } = this.#change
    const mayCreateIt = ({ ref, after }: ChangedObject) => {
      if (!after || after === user || ref.namespace !== target.namespace) return false
      if (referencesOf(after).some((it) => isSame(it.target, target))) return false
      if (ref.kind !== 'Job') return isCustom(ref) && mentions(after.spec, target.name)
      // A Job that creates objects names them in its command, or has an account of its own to do it with.
      const commands = containersIn(after).map((it) => [at(it, 'command'), at(it, 'args')])
      return mentions(commands, target.name) || ![undefined, 'default', accountOf(user)].includes(accountOf(after))
    }
    const maker = changed.find(mayCreateIt)
    const supplier = supplierOf(target) ?? (maker && idOf(maker.ref))
    if (supplier || target.kind !== 'ConfigMap') return supplier
    // Operators such as trust-manager and Istio copy a ConfigMap into each new namespace.
    const namespace = { group: '', kind: 'Namespace', name: target.namespace ?? '' }
    const isCopied = !(await now.get(namespace)) && readable(await now.get({ ...target, namespace: 'default' }))
    return isCopied ? `whatever made ConfigMap/default/${target.name}` : undefined
  }
}

/** Whether one object is a hook that Helm waits for before it applies the other. */
const runsBefore = (one?: ChangedObject, other?: ChangedObject): boolean =>
  one?.after !== undefined &&
  other?.after !== undefined &&
  one.applier === other.applier &&
  !other.hook &&
  ['Job', 'Pod'].includes(one.ref.kind) &&
  (hookEventsOf(one.after)?.every((it) => it.startsWith('pre-')) ?? false)

/** The field of a ConfigMap or a Secret that holds a key. */
const keyField = (object: BuiltObject | undefined, key: string): Path => [
  ['binaryData', 'stringData'].find((field) => at(object, field, key) !== undefined) ?? 'data',
  key,
]

/** A key that an operator has added to the live object outlasts the change. */
function willHaveKey(key: string, after: BuiltObject, live: BuiltObject | undefined, change?: ChangedObject): boolean {
  const isDeclared = change !== undefined && keysOf(change.before ?? live).includes(key)
  return keysOf(after).some((it) => couldBe(it, key)) || (keysOf(live).includes(key) && !isDeclared)
}
