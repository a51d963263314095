/** Answers the questions of rules that no watch can: about Git, about a container's log, and about a refused prune. */
import type { RunContext } from '../context.ts'
import { pruneFailures } from '../flux/failure-message.ts'
import { parseRevision, shaOf } from '../flux/revision.ts'
import type { ApiError, Cluster } from '../kube/cluster.ts'
import { type Ancestry, descendsOnOwnBranch } from '../repo/ancestry.ts'
import { changedFiles } from '../repo/changed-files.ts'
import { readCommit } from '../repo/commit.ts'
import type { Lookup, LookupResults } from './state/index.ts'
import { lookUpUnpruned } from './unpruned.ts'

const LOGS_AT_ONCE = 4

export function lookupsIn(context: RunContext, cluster: Cluster) {
  const ancestries = new Map<string, Ancestry>()
  const logReads: Promise<unknown>[] = []

  return async (lookup: Lookup): Promise<LookupResults[Lookup['about']]> => {
    switch (lookup.about) {
      case 'ancestry': {
        const ancestry = ancestries.get(lookup.descendant) ?? (await descendsOnOwnBranch(context, lookup))
        if (ancestry.answer !== 'unknown') ancestries.set(lookup.descendant, ancestry)
        return ancestry
      }
      case 'commit':
        return (await readCommit(context.workflow.workspace, lookup.sha, context.signal)) ?? 'unknown'
      case 'changedFiles':
        return changedFiles(context, lookup.head, shaOf(parseRevision(lookup.previous ?? '')))
      case 'log': {
        const { namespace, pod: name, container, previous } = lookup
        const request = { container, previous, tailLines: context.settings.logLines }
        const log = Promise.resolve(logReads.at(-LOGS_AT_ONCE)).then(() => cluster.log({ namespace, name }, request))
        logReads.push(log.catch(() => {}))
        return log.then(
          (text) => (text === undefined ? 'unknown' : { text }),
          (refusal: ApiError) => ({ refusal }),
        )
      }
      case 'prunedSince': {
        const objects = pruneFailures(lookup.message).map(({ object }) => object)
        for (const object of objects) {
          if ((await lookUpUnpruned(cluster, object, lookup.layer)).state !== 'resolved') return false
        }
        return objects.length > 0
      }
    }
  }
}
