/**
 * Keeps the mirrors of one kind up to date, each by a list and then a watch. They share requests that cover them all,
 * so that connections don't grow with the size of a deploy.
 */
import { append } from '../lists.ts'
import {
  ApiError,
  isForbidden,
  type KubeObject,
  type Mirror,
  type MirrorHandlers,
  type MirrorQuery,
} from './cluster.ts'
import type { Discovery } from './discovery.ts'
import { getObject, type Listing, listObjects } from './objects.ts'
import { covering, covers, indexOf, keysOf, matcherOf } from './selectors.ts'
import { Watch, type WatchEvent, type WatchOptions } from './watch.ts'

/** Up to this many mirrors have a list each, and up to this many namespaces have a watch each. */
const MOST_UNSHARED = 3
const MOST_LISTS_AT_ONCE = 4
/** The API server filters a list by reading all that is in scope, so one across the cluster pays only for many namespaces. */
const MOST_NAMESPACES_APART = 30
/** A shared list that finds more than this for each mirror is mostly of other objects, and is given up. */
const MOST_OBJECTS_EACH = 30
/** Many mirrors ask one by one, as their pods appear. Each adds this to the pause between lists, so that they share more. */
const PAUSE_MS_EACH = 2
const LONGEST_PAUSE_MS = 400
const POLL_MS = 1000

/** How far apart the mirrors that share a request may be. It narrows when the API server refuses one. */
type Sharing = 'cluster' | 'namespace' | 'none'

interface Member {
  query: MirrorQuery
  handlers: MirrorHandlers<KubeObject>
  matches(object: KubeObject): boolean
  /** The objects that it has been given, once it has been listed. */
  held?: Set<string>
  /** It has been given every change up to this version. */
  resourceVersion?: string
  /** Unset from the start of each list until a watch follows on from that list. */
  watch?: Watch
  isListing?: boolean
  isPolled?: boolean
  endedBy?: unknown
  waiters: { resolve(): void; reject(reason: unknown): void }[]
}

const nameOf = ({ metadata }: KubeObject) => `${metadata.namespace}/${metadata.name}`

const isRefusal = (error: unknown) => error instanceof ApiError && error.status !== 401

const narrowerThan = (members: Member[]): Sharing =>
  members.some(({ query }) => query.namespace !== members[0]?.query.namespace) ? 'namespace' : 'none'

/** Splits members into the groups that share a request. */
function share(members: Member[], sharing: Sharing, mostNamespacesApart: number): Member[][] {
  if (sharing === 'none') return members.map((member) => [member])
  const isWide =
    sharing === 'cluster' && new Set(members.map(({ query }) => query.namespace)).size > mostNamespacesApart
  const groups = new Map<string | undefined, Member[]>()
  for (const member of members) append(groups, isWide ? '' : member.query.namespace, member)
  return [...groups.values()]
}

export class Mirrors {
  readonly watches = new Set<Watch>()
  readonly #options: WatchOptions & { discovery: Discovery }
  readonly #members = new Set<Member>()
  /** A member that needs a list is in `#asking` while others may join it, then in `#queue` until the list begins. */
  readonly #asking = new Set<Member>()
  readonly #queue = new Set<Member>()
  /** By namespace, why the kind may not be listed there. */
  readonly #forbidden = new Map<string | undefined, ApiError>()
  readonly #sharing: Record<'list' | 'watch', Sharing> = { list: 'cluster', watch: 'cluster' }
  /** After a new list a member gets its last watch back, so that the watch keeps its count of failures. */
  readonly #lastWatch = new WeakMap<Member, Watch>()
  /** The shared lists that are kept up to date for later mirrors that `mayLag`. */
  readonly #kept = new Map<Member, Map<string, KubeObject>>()
  #lists = 0
  #queuedAt = -Infinity
  /** How many members there were when a shared list was last given up. */
  #narrowedAmong = Infinity

  constructor(options: WatchOptions & { discovery: Discovery }) {
    this.#options = options
  }

  /** Resolves after the first list. */
  async add(asked: MirrorQuery, handlers: MirrorHandlers<KubeObject>): Promise<Mirror> {
    const query = asked.name ? { ...asked, fieldSelector: `metadata.name=${asked.name}` } : asked
    const member: Member = { query, handlers, matches: matcherOf(query), waiters: [] }
    const resync = () =>
      new Promise<void>((resolve, reject) => {
        if (!this.#members.has(member)) return reject(member.endedBy)
        member.waiters.push({ resolve, reject })
        this.#enqueue(member)
      })
    this.#members.add(member)
    if (!this.#joinKept(member)) await resync()
    return { resync, stop: () => this.#remove(member, new Error('The mirror was stopped')) }
  }

  close(reason: unknown): void {
    for (const member of this.#members) this.#remove(member, reason)
  }

  /** Fills a member from a kept list, or each layer of a fleet would list the Events of all the layers before it. */
  #joinKept(member: Member): boolean {
    for (const [kept, objects] of member.query.mayLag ? this.#kept : []) {
      const { query, watch, resourceVersion } = kept
      // A watch that is lost stays on its members until their next list begins, and has missed changes.
      const isLost = this.#asking.has(kept) || this.#queue.has(kept)
      if (isLost || !watch?.isShared || !covers(query, member.query)) continue
      member.watch = watch
      this.#deliverList(member, { items: [...objects.values()].filter(member.matches), resourceVersion })
      return true
    }
    return false
  }

  #keep(query: MirrorQuery, listing: Listing<KubeObject>): void {
    if (!query.mayLag || [...this.#kept.keys()].some((it) => covers(it.query, query))) return
    const objects = new Map<string, KubeObject>()
    const upsert = (object: KubeObject) => objects.set(nameOf(object), object)
    const handlers: Member['handlers'] = {
      replace(items) {
        objects.clear()
        items.forEach(upsert)
      },
      upsert,
      remove: (object) => objects.delete(nameOf(object)),
      fail: () => this.#kept.delete(member),
    }
    const member: Member = { query, handlers, matches: matcherOf(query), waiters: [] }
    this.#members.add(member)
    this.#kept.set(member, objects)
    this.#deliverList(member, listing)
  }

  #remove(member: Member, reason: unknown): void {
    member.endedBy ??= reason
    this.#members.delete(member)
    this.#asking.delete(member)
    this.#queue.delete(member)
    this.#unwatch(member)
    for (const waiter of member.waiters.splice(0)) waiter.reject(reason)
  }

  #fail(members: Member[], error: unknown): void {
    for (const member of members.filter((it) => this.#members.has(it))) {
      this.#remove(member, error)
      if (member.held) member.handlers.fail(error as Error)
    }
  }

  /** The list waits at least for the rest of the event loop's turn, so that all who ask in it can share one. */
  #enqueue(member: Member): void {
    if (!this.#members.has(member)) return
    const isFirst = this.#asking.size === 0
    this.#asking.add(member)
    if (!isFirst) return
    const queue = () => {
      this.#queuedAt = performance.now()
      for (const each of this.#asking) this.#queue.add(each)
      this.#asking.clear()
      this.#advance()
    }
    const { size } = this.#members
    const pauseMs = size > MOST_UNSHARED ? Math.min(size * PAUSE_MS_EACH, LONGEST_PAUSE_MS) : 0
    const leftMs = this.#queuedAt + pauseMs - performance.now()
    if (leftMs > 0) setTimeout(queue, leftMs)
    else setImmediate(queue)
  }

  /** Begins the next lists. Once none is left to begin, the watches follow on from them. */
  #advance(): void {
    if (this.#queue.size === 0) this.#watchListed()
    if (this.#lists >= MOST_LISTS_AT_ONCE) return
    // A list that was too large for a few mirrors may suit twice as many.
    if (this.#members.size >= this.#narrowedAmong * 2) this.#sharing.list = 'cluster'
    const sharing = this.#members.size > MOST_UNSHARED ? this.#sharing.list : 'none'
    // Those who wait for the list that is under way in their namespace can share the next one.
    const listing = [...this.#members].filter(({ isListing }) => isListing && sharing !== 'none')
    const busy = new Set(listing.map(({ query }) => query.namespace))
    // Only selectors on the same labels, whose fields differ in a name at most, have a narrow list in common.
    const alike = new Map<string, Member[]>()
    for (const member of this.#queue) {
      if (member.isListing || busy.has(member.query.namespace)) continue
      const { labelSelector, fieldSelector } = member.query
      append(alike, [keysOf(labelSelector).sort(), fieldSelector?.replace(/name=[^,]*/, '')].join(), member)
    }
    const groups = [...alike.values()].flatMap((members) => share(members, sharing, MOST_NAMESPACES_APART))
    for (const members of groups) {
      const namespace = members[0]?.query.namespace
      if (this.#lists >= MOST_LISTS_AT_ONCE || busy.has(namespace)) continue
      if (sharing !== 'none') busy.add(namespace)
      void this.#list(members)
    }
  }

  async #list(members: Member[]): Promise<void> {
    this.#lists++
    // Whoever asks while this list is under way needs the next one.
    const served = members.map(({ waiters }) => waiters.length)
    for (const member of members) {
      this.#queue.delete(member)
      this.#unwatch(member)
      member.isListing = true
    }
    try {
      const listing =
        members.length === 1 ? await this.#fetchOne(members[0] as Member) : await this.#fetchShared(members)
      const itemsFor = members.length > 1 && listing ? indexOf(listing.items) : undefined
      for (const [index, member] of members.entries()) {
        if (!this.#members.has(member)) continue
        if (listing)
          this.#deliverList(member, { ...listing, items: itemsFor?.(member.query) ?? listing.items }, served[index])
        else this.#queue.add(member)
      }
    } catch (error) {
      this.#fail(members, error)
    }
    for (const member of members) member.isListing = false
    this.#lists--
    this.#advance()
  }

  #deliverList(member: Member, { items, resourceVersion }: Listing<KubeObject>, served = 0) {
    member.held = new Set(items.map(nameOf))
    member.resourceVersion = resourceVersion
    member.handlers.replace(items)
    for (const waiter of member.waiters.splice(0, served)) waiter.resolve()
    if (member.isPolled && !member.query.once) setTimeout(() => this.#enqueue(member), POLL_MS).unref()
  }

  /** Undefined if the members must be listed in smaller groups. */
  async #fetchShared(members: Member[]): Promise<Listing<KubeObject> | undefined> {
    const query = covering(members.map((member) => member.query))
    const listing = await this.#fetch(query, this.#members.size * MOST_OBJECTS_EACH).catch((error) => {
      if (!isRefusal(error)) throw error
    })
    if (listing && !listing.isCutShort) {
      this.#keep(query, listing)
      return listing
    }
    this.#narrowedAmong = this.#members.size
    if (this.#sharing.list !== 'none') this.#sharing.list = narrowerThan(members)
    return undefined
  }

  async #fetchOne(member: Member): Promise<Listing<KubeObject>> {
    const { name, once, fieldSelector: _, ...query } = member.query
    const get = async () => {
      const object = await getObject(this.#options, this.#options.resource, { ...query, name })
      member.isPolled = true
      return { items: object ? [object] : [] }
    }
    if (name && (once || member.isPolled)) return get()
    return this.#fetch(member.query).catch((error) => {
      if (!name || !isForbidden(error)) throw error
      return get().catch((second) => Promise.reject(isForbidden(second) ? error : second))
    })
  }

  async #fetch({ name: _, ...query }: MirrorQuery, most?: number): Promise<Listing<KubeObject>> {
    const known = this.#forbidden.get(query.namespace)
    if (known) throw known
    return listObjects(this.#options.client, this.#options.resource, query, most).catch((error) => {
      // A role may allow some objects by name, so a refusal of one says nothing of the others.
      if (isForbidden(error) && !query.fieldSelector?.includes('metadata.name'))
        this.#forbidden.set(query.namespace, error)
      throw error
    })
  }

  /** Gives a watch to each member that has been listed since the last call. */
  #watchListed(): void {
    const wanted = [...this.#members].filter((it) => it.held && !it.isListing && !it.isPolled && !it.query.once)
    for (const members of share(wanted, this.#sharing.watch, MOST_UNSHARED)) {
      const [first] = members as [Member]
      if (members.every(({ watch }) => watch)) continue
      for (const member of members) this.#unwatch(member)
      const last = this.#lastWatch.get(first)
      const watch = last && !this.watches.has(last) ? last : this.#newWatch()
      for (const member of members) {
        member.watch = watch
        this.#lastWatch.set(member, watch)
      }
      this.watches.add(watch)
      const { name: _, ...query }: MirrorQuery = covering(members.map((member) => member.query))
      const [oldest] = members.map(({ resourceVersion }) => resourceVersion).sort((a, b) => Number(a) - Number(b))
      watch.follow(query, oldest, members.length > 1)
    }
  }

  #newWatch(): Watch {
    const members = () => [...this.#members].filter((member) => member.watch === watch)
    const watch: Watch = new Watch({
      ...this.#options,
      onEvent: (event) => {
        for (const member of members()) deliverEvent(member, event, watch.isShared)
      },
      onLost: () => {
        for (const member of members()) this.#enqueue(member)
      },
      onError: (error) => {
        const refused = members()
        if (!watch.isShared || !isRefusal(error)) return this.#fail(refused, error)
        this.#sharing.watch = narrowerThan(refused)
        for (const member of refused) this.#unwatch(member)
        this.#watchListed()
      },
    })
    return watch
  }

  #unwatch(member: Member): void {
    const { watch } = member
    member.watch = undefined
    if (!watch) return
    for (const other of this.#members) if (other.watch === watch) return
    watch.stop()
    this.watches.delete(watch)
  }
}

/** A shared watch begins at the oldest of its members' lists, and brings objects that are not theirs. */
function deliverEvent(member: Member, { type, object }: WatchEvent, isShared: boolean): void {
  const { resourceVersion } = object.metadata
  if (isShared && Number(resourceVersion) <= Number(member.resourceVersion)) return
  member.resourceVersion = resourceVersion ?? member.resourceVersion
  if (type === 'BOOKMARK') return
  if (type !== 'DELETED' && (!isShared || member.matches(object))) {
    member.held?.add(nameOf(object))
    member.handlers.upsert(object)
  } else if (member.held?.delete(nameOf(object))) member.handlers.remove(object)
}
