/**
 * The rule for the gate's source, which runs before all others. It has the source fetched until that serves the
 * expected revision, and says which Flux revision is then to be judged.
 */
import { backoff } from '../../backoff.ts'
import { type Artifact, type FluxObject, hasPendingToken } from '../../flux/objects.ts'
import {
  branchOf,
  commitOf,
  isQueueRef,
  parseRevision,
  type Revision,
  sameRevision,
  serves,
} from '../../flux/revision.ts'
import type { ObjectState } from '../state/object.ts'
import { done, failed, type Problem, type Standing, working } from '../state/standing.ts'
import type { ServedArtifact } from '../state/target.ts'
import type { Facts } from './facts.ts'
import { assessFailure, inProgress, suspendedOrTerminating } from './failure.ts'
import { canRequest, request } from './requests.ts'

interface SourceStanding extends Standing {
  /** Its artifact, if that is the one to judge. */
  serves?: ServedArtifact
}

const serving = ({ revision }: Artifact, standing: Standing): SourceStanding => ({
  ...standing,
  detail: `serves ${revision}`,
  revision,
})

export function assessSource(facts: Facts): SourceStanding {
  const { source: id, expected } = facts.options
  const source = facts.get(id)
  if (!source) return failed({ id, code: 'source-missing' }, 'not found')
  const artifact = source.object.status?.artifact
  const settle = (served: Artifact, between?: string[]): SourceStanding => ({
    ...serving(served, done()),
    serves: { artifact: served, between, first: source.history.artifacts[0]?.revision },
  })
  if (artifact && artifact.revision === facts.target?.revision) return settle(artifact)
  if (artifact && (expected.kind === 'source' ? facts.target : serves(artifact, expected))) return settle(artifact)

  const mismatch = expected.kind === 'source' ? undefined : neverMatches(facts, source, expected)
  if (mismatch) return failed(mismatch, 'can never serve the revision')
  const unfetched = suspendedOrTerminating(facts, source) ?? awaitFreshFetch(facts, source)
  if (unfetched) return unfetched
  if (source.reading.phase === 'failed') return assessFailure(facts, source, source.reading.failure)
  if (!artifact || source.reading.phase !== 'ready') return working('waiting for an artifact')
  if (expected.kind === 'source') return settle(artifact)

  const served = commitOf(artifact)
  if (expected.kind === 'commit' && !served)
    return failed({ id, code: 'revision-unmatchable', why: 'no-origin' }, 'names no commit')
  if (source.object.spec?.ref?.digest) return failed({ id, code: 'revision-unmatchable', why: 'pinned' }, 'is pinned')
  if (expected.kind !== 'commit' || !served || facts.options.mergeGroup || isQueueRef(served.ref)) {
    return serving(artifact, awaitExpected(facts, source, false))
  }
  const justFetched = source.object.kind === 'GitRepository' && canRequest(facts, source)
  const ancestry = facts.lookUp({
    about: 'ancestry',
    round: source.passes.count,
    ancestor: expected.hex,
    descendant: served.hex,
    fetchedFrom: justFetched ? branchOf(served.ref) : undefined,
  })
  if (!ancestry) return serving(artifact, working(''))
  if (ancestry.answer === 'yes') return settle(artifact, ancestry.between)
  return serving(artifact, awaitExpected(facts, source, ancestry.answer === 'unknown'))
}

function awaitFreshFetch(facts: Facts, source: ObjectState): Standing | undefined {
  if (source.reading.phase === 'running') return inProgress(source, source.reading.detail)
  if (!canRequest(facts, source)) {
    const answersRequests = source.object.kind !== 'ExternalArtifact'
    return answersRequests && hasPendingToken(source.object) ? working('fetching') : undefined
  }
  if (source.passes.freshAfterTick < 0) return working('fetching', { request: request(facts, source, 'fetch') })
  return source.requests.pending ? inProgress(source, 'fetching') : undefined
}

/** A mirror or a registry may lag behind the push, so the source is fetched again until the window closes. */
function awaitExpected(facts: Facts, source: ObjectState, ancestryUnknown: boolean): Standing {
  const { retryWindowMs, retryIntervalMs } = facts.options
  const { artifacts } = source.history
  const next = artifacts[artifacts.findLastIndex(({ revision }) => revision === facts.target?.revision) + 1]
  const closesAt = Math.max(source.passes.freshReadyAtMs ?? 0, next?.since ?? 0) + retryWindowMs
  const problem: Problem = { id: source.id, code: 'wrong-revision', ancestryUnknown }
  const detail = 'serves another revision'
  if (!canRequest(facts, source)) return facts.isPast(closesAt) ? failed(problem, detail) : working(detail)
  if (source.passes.endedAt.now >= closesAt) return failed(problem, detail)
  const pause = backoff(retryIntervalMs, (source.requests.sent.fetch ?? 1) - 1)
  const isDue = facts.isPast(Math.min(source.passes.endedAt.now + pause, closesAt))
  return working(detail, { request: isDue ? request(facts, source, 'fetch') : undefined })
}

/** What the spec alone rules out. */
function neverMatches({ options }: Facts, { id, object }: ObjectState, expected: Revision): Problem | undefined {
  const code = 'revision-unmatchable'
  const { commit, digest } = object.spec?.ref ?? {}
  if (object.kind === 'Bucket' && expected.kind === 'commit') return { id, code, why: 'needs-digest' }
  const pin = parseRevision(commit ?? digest ?? '')
  if (pin?.kind === expected.kind) return sameRevision(pin, expected) ? undefined : { id, code, why: 'pinned' }
  if (object.kind !== 'GitRepository') return undefined
  if (expected.kind === 'digest' && object.status?.artifact?.revision.includes('sha1:')) {
    return { id, code, why: 'needs-commit' }
  }
  const { headSha, baseBranch } = options.mergeGroup ?? {}
  const isQueueCommit = !headSha || sameRevision(parseRevision(headSha), expected)
  if (!baseBranch || !isQueueCommit || trackedBranch(object) !== baseBranch) return undefined
  return { id, code: 'queue-tracks-base', branch: baseBranch }
}

/** In source-controller's order of precedence. */
function trackedBranch({ spec }: FluxObject): string | undefined {
  const { name, semver, tag, branch = 'master' } = spec?.ref ?? {}
  if (name) return branchOf(name)
  return semver || tag ? undefined : branch
}
