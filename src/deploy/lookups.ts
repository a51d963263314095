import type { RunContext } from '../context.ts'
import { pruneFailures } from '../flux/failure-message.ts'
import { refOfId, timeOf } from '../flux/objects.ts'
import { type Cluster, isForbidden } from '../kube/cluster.ts'
import { type Ancestry, descendsOnDefaultBranch } from '../repo/ancestry.ts'
import type { Lookup, LookupResult } from './state/lookups.ts'
import { whereabouts } from './whereabouts.ts'

/** Carries out the lookups that rules ask for. */
export function lookupsIn(context: RunContext, cluster: Cluster) {
  const settled = new Map<string, Ancestry>()

  return async (lookup: Lookup): Promise<LookupResult> => {
    if (lookup.about === 'lastChange') {
      return Math.max(...(await Promise.all(lookup.ids.map((id) => lastChange(cluster, id)))))
    }
    if (lookup.about === 'ancestry') {
      const ancestry = settled.get(lookup.descendant) ?? (await descendsOnDefaultBranch(context, lookup))
      if (ancestry.answer !== 'unknown') settled.set(lookup.descendant, ancestry)
      return ancestry
    }
    const objects = pruneFailures(lookup.message).map(({ object }) => object)
    if (objects.length === 0) return false
    for (const object of objects) {
      if ((await whereabouts(cluster, object, lookup.layer)).state !== 'cleared') return false
    }
    return true
  }
}

/** Of a ConfigMap or Secret, from its metadata alone. */
async function lastChange(cluster: Cluster, id: string): Promise<number> {
  const object = refOfId(id)
  const resource = await cluster.resource('', object.kind)
  const metadata = await (resource && cluster.getMetadata(resource, object))?.catch((error) => {
    if (!isForbidden(error)) throw error
  })
  const writes = (metadata?.managedFields ?? []).map(({ time }) => timeOf(time))
  return writes.length > 0 ? Math.max(...writes) : Number.NaN
}
