import type { ClassifiedFailure } from '../state/attempts.ts'

/** A reason for red. `id` is the object at its root, and `code` becomes the finding's. */
export type Problem = { id: string } & (
  | ({ code: 'reconcile-failed' } & ClassifiedFailure)
  | ({ code: 'retries-exhausted'; retries: number; forMs: number } & ClassifiedFailure)
  | ({ code: 'dependency-stuck'; dependant: string } & Partial<ClassifiedFailure>)
  | { code: 'dependency-missing'; dependency: string }
  | { code: 'child-missing'; parent: string }
  | { code: 'source-not-found'; source: string }
  | { code: 'dependency-circular'; cycle: string[] }
  | { code: 'selection-empty'; input: 'kustomizations' | 'helm-releases'; patterns: string[] }
  | { code: 'revision-unmatchable'; why: 'pinned' | 'no-origin' | 'needs-digest' | 'needs-commit' }
  | { code: 'wrong-revision'; ancestryUnknown: boolean }
  | { code: 'queue-tracks-base'; branch: string }
  | { code: 'suspended' | 'deletion-stuck' | 'source-missing' }
)

/** What a green leaves unsaid about one object. `code` becomes a warning's. */
export type Caveat =
  | { code: 'release-suspended' | 'resourceset-unread' }
  | { code: 'chart-unchecked'; path: string }
  | { code: 'chart-not-released'; path: string; version: string; files: string[] }

export type FailureProblem = Problem & { code: 'reconcile-failed' | 'retries-exhausted' }

export const isFailureProblem = (problem: Problem): problem is FailureProblem =>
  problem.code === 'reconcile-failed' || problem.code === 'retries-exhausted'
