import { setTimeout as sleep } from 'node:timers/promises'
import type { RunContext } from '../../context.ts'
import { type Finding, idOf } from '../../findings.ts'
import { ApiError, type Cluster } from '../../kube/cluster.ts'
import { mapAtMost } from '../../lists.ts'
import { clusterFailure } from '../cluster-failure.ts'
import * as findings from './findings.ts'
import { type Holders, readHolders } from './holders.ts'
import { malformed, type RetiredEntry, type Survivor } from './list.ts'

const AT_ONCE = 8
const SHORTEST_WAIT_MS = 10_000
const LONGEST_WAIT_MS = 60_000

interface Inspection {
  context: RunContext
  cluster: Cluster
  found: Finding[]
}

/** Requires each entry's object to be absent, and deletes it first under `sweep-retired`. */
export async function checkRetired(
  context: RunContext,
  cluster: Cluster,
  entries: RetiredEntry[],
  { reconcileFailed }: { reconcileFailed: boolean },
): Promise<Finding[]> {
  if (entries.length === 0) return []
  const inspection: Inspection = { context, cluster, found: [] }
  cluster.forgetDiscovery()
  const survivors = await eachOf(inspection, entries, (entry) => lookUp(inspection, entry))
  const terminating = survivors.filter(({ metadata }) => metadata.deletionTimestamp)
  const present = survivors.filter(({ metadata }) => !metadata.deletionTimestamp)
  const refusal = context.settings.sweepRetired ? refusalOfRun(inspection, reconcileFailed) : undefined
  if (context.settings.sweepRetired && !refusal) terminating.push(...(await sweep(inspection, present)))
  else inspection.found.push(...present.map((survivor) => findings.present(survivor, refusal)))
  await awaitRemoval(inspection, terminating)
  return inspection.found.toSorted((a, b) => (a.location?.line ?? 0) - (b.location?.line ?? 0))
}

async function lookUp({ context, cluster, found }: Inspection, entry: RetiredEntry): Promise<Survivor | undefined> {
  const { object, version, location } = entry
  const resource = await cluster.resourceInAnyCase(object.group, object.kind, version)
  if (!resource) {
    found.push(findings.kindNotServed(entry))
    return undefined
  }
  if (resource.namespaced && !object.namespace) {
    found.push(malformed(location, `${idOf(object)} is of a namespaced kind, but its entry has no namespace`))
    return undefined
  }
  const metadata = await cluster.getMetadata(resource, object)
  // Like kubectl, pass over the namespace of a kind that has none.
  const scoped = { ...object, kind: resource.kind, namespace: resource.namespaced ? object.namespace : undefined }
  return metadata && { ...entry, object: scoped, resource, metadata, kubeContext: context.settings.context }
}

function refusalOfRun(
  { context: { workflow, signal }, found }: Inspection,
  reconcileFailed: boolean,
): string | undefined {
  const { eventName = '', pullRequest, mergeGroup } = workflow
  if (eventName.startsWith('pull_request') || (pullRequest !== undefined && !mergeGroup)) {
    return 'this run is for a pull request, whose list has not been merged'
  }
  if (reconcileFailed) return 'the reconcile failed, so what replaces it may not be running'
  if (found.some(({ code }) => code === 'retired-list-invalid')) return 'the list is malformed'
  return signal.aborted ? 'the run has ended' : undefined
}

/** Deletes what no inventory holds, and gives the objects whose deletion was accepted. */
async function sweep(inspection: Inspection, present: Survivor[]): Promise<Survivor[]> {
  const { context, cluster, found } = inspection
  if (present.length === 0) return []
  let holders: Holders
  try {
    holders = await readHolders(cluster)
  } catch (error) {
    recordFailure(inspection, error, present[0] as Survivor)
    found.push(...present.map((survivor) => findings.present(survivor, "Flux's inventories could not be read")))
    return []
  }
  return eachOf(inspection, present, async (survivor) => {
    const { resource, object, metadata } = survivor
    const hold = await holders(survivor)
    if (hold || !metadata.uid) {
      found.push(hold ? findings.held(survivor, hold) : findings.present(survivor, 'it has no UID to make sure of'))
      return undefined
    }
    context.signal.throwIfAborted()
    try {
      const outcome = await cluster.delete(resource, object, metadata.uid)
      // `gone` is also what the repeat of a delete meets when the first reply was lost.
      if (outcome !== 'conflict') return { ...survivor, swept: true }
      found.push(findings.recreated(survivor))
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 401) throw error
      found.push(findings.deleteRefused(survivor, error))
    }
    return undefined
  })
}

/** Asks again at growing intervals. A watch would need `list` and `watch` on kinds where `get` is enough. */
async function awaitRemoval(inspection: Inspection, terminating: Survivor[]): Promise<void> {
  const { context, cluster, found } = inspection
  const { retryWindowMs, timeoutMs } = context.settings
  const limitMs = Math.min(Math.max(retryWindowMs, SHORTEST_WAIT_MS), LONGEST_WAIT_MS, timeoutMs / 2)
  const startedAt = performance.now()
  const waitedMs = () => performance.now() - startedAt
  let left = terminating
  for (let round = 0; left.length > 0; round++) {
    left = await eachOf(inspection, left, async (survivor) => {
      const metadata = await cluster.getMetadata(survivor.resource, survivor.object).catch((error) => {
        if (context.signal.aborted) return survivor.metadata
        throw error
      })
      if (metadata && metadata.uid === survivor.metadata.uid) return { ...survivor, metadata }
      if (metadata) found.push(findings.recreated(survivor))
      else if (survivor.swept) found.push(findings.swept(survivor))
      return undefined
    })
    if (left.length === 0 || context.signal.aborted || waitedMs() >= limitMs) break
    if (round === 0) {
      for (const { object } of left) {
        context.progress.note(`Waiting for the retired ${idOf(object)} to finish terminating`)
      }
    }
    const pauseMs = Math.min(100 * 2 ** round, 2000, limitMs - waitedMs())
    await sleep(Math.max(pauseMs, 1), undefined, { signal: context.signal }).catch(() => {})
  }
  found.push(...left.map((survivor) => findings.stuck(survivor, waitedMs())))
}

/** Runs a step for each entry, a few at once. An entry whose step fails gets a finding, and spoils no other. */
async function eachOf<Entry extends RetiredEntry>(
  inspection: Inspection,
  entries: Entry[],
  step: (entry: Entry) => Promise<Survivor | undefined>,
): Promise<Survivor[]> {
  const attempt = (entry: Entry) => step(entry).catch((error) => recordFailure(inspection, error, entry))
  return (await mapAtMost(AT_ONCE, entries, attempt)).filter((result) => result !== undefined)
}

/** One cause is one error, however many entries it hits. */
function recordFailure({ context, cluster, found }: Inspection, error: unknown, entry: RetiredEntry): undefined {
  let failure = clusterFailure(error, 'retired')
  if (!failure) {
    if (!context.signal.aborted) throw error
    if (context.interrupt.aborted) return
    failure = findings.timedOut(cluster.outage())
  }
  if (error instanceof ApiError && error.status !== 401)
    failure = { ...failure, location: entry.location, object: entry.object }
  const { code, message, location } = failure
  const earlier = found.find((other) => other.code === code && (!location || other.message === message))
  if (!earlier) found.push(failure)
  else if (location && earlier.location && location.line < earlier.location.line) Object.assign(earlier, failure)
}
