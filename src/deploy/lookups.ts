import type { RunContext } from '../context.ts'
import { pruneFailures } from '../flux/failure-message.ts'
import { EVENTS, type KubeEvent, lastSeenAt, refOfId, timeOf } from '../flux/objects.ts'
import { parseRevision } from '../flux/revision.ts'
import { type Cluster, isForbidden } from '../kube/cluster.ts'
import { type Ancestry, descendsOnOwnBranch } from '../repo/ancestry.ts'
import { changedFiles } from '../repo/changed-files.ts'
import type { Lookup, LookupResult } from './state/lookups.ts'
import { whereabouts } from './whereabouts.ts'

/** Carries out the lookups that rules ask for. */
export function lookupsIn(context: RunContext, cluster: Cluster) {
  const settled = new Map<string, Ancestry>()

  return async (lookup: Lookup): Promise<LookupResult> => {
    switch (lookup.about) {
      case 'ancestry': {
        const ancestry = settled.get(lookup.descendant) ?? (await descendsOnOwnBranch(context, lookup))
        if (ancestry.answer !== 'unknown') settled.set(lookup.descendant, ancestry)
        return ancestry
      }
      case 'changedFiles': {
        const previous = parseRevision(lookup.previous ?? '')
        return changedFiles(context, lookup.head, previous?.kind === 'commit' ? previous.hex : undefined)
      }
      case 'events':
        return eventsOf(cluster, lookup.id)
      case 'lastChange':
        return (await lastWrite(cluster, lookup.id)) ?? lastAnnounced(cluster, lookup)
      case 'prunedSince':
        return arePruned(cluster, lookup.layer, lookup.message)
    }
  }
}

function unlessForbidden(error: unknown): undefined {
  if (!isForbidden(error)) throw error
}

async function eventsOf(cluster: Cluster, id: string): Promise<KubeEvent[]> {
  const { kind, namespace, name } = refOfId(id)
  const fieldSelector = `involvedObject.kind=${kind},involvedObject.name=${name}`
  return (await cluster.list<KubeEvent>(EVENTS, { namespace, fieldSelector }).catch(unlessForbidden)) ?? []
}

/** From metadata alone. Of a Flux object only what a layer applied counts, and not a suspension or a request. */
async function lastWrite(cluster: Cluster, id: string): Promise<number | undefined> {
  const object = refOfId(id)
  const resource = await cluster.resource(object.group ?? '', object.kind)
  const metadata = await (resource && cluster.getMetadata(resource, object))?.catch(unlessForbidden)
  const writes = (metadata?.managedFields ?? []).filter(
    ({ manager }) => !object.group || manager === 'kustomize-controller',
  )
  return writes.length > 0 ? Math.max(...writes.map(({ time }) => timeOf(time))) : undefined
}

/** A layer's Events name what each pass has changed, so they stand in where the object may not be read. */
async function lastAnnounced(
  cluster: Cluster,
  { id, holders, since }: Lookup & { about: 'lastChange' },
): Promise<number> {
  const lines = ['created', 'configured', 'deleted'].map((action) => `${id} ${action}`)
  const events = (await Promise.all(holders.map((holder) => eventsOf(cluster, holder)))).flat()
  const times = events.filter(({ message }) => lines.some((line) => message?.includes(line))).map(lastSeenAt)
  // Flux drops Events when it has sent many, so an old one does not show that nothing has happened since.
  return Math.max(...times) >= since ? Math.max(...times) : Number.NaN
}

async function arePruned(cluster: Cluster, layer: string, message: string): Promise<boolean> {
  const objects = pruneFailures(message).map(({ object }) => object)
  for (const object of objects) {
    if ((await whereabouts(cluster, object, layer)).state !== 'cleared') return false
  }
  return objects.length > 0
}
