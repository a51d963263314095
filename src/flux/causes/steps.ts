import { any, type Cause, inCluster, inHelm, reason, says } from './row.ts'
import { HELM_HOOK } from './wordings.ts'

/** Errors that say which step failed. They come last, since the rest of the message may say why. */
export const STEPS: Cause[] = [
  {
    cause: 'helm-test-failed',
    class: 'real',
    summary: "the release's tests failed",
    advice: 'Read the log of the test pod named, and fix the release or its test.',
    matches: any(reason('TestFailed'), inHelm(/^Helm test failed/)),
  },
  {
    cause: 'helm-hook-failed',
    class: 'real',
    summary: 'a Helm hook failed',
    advice: "Read the log of the hook's Job. If it is only slow, raise the HelmRelease's spec.timeout.",
    matches: inHelm(HELM_HOOK),
  },
  {
    cause: 'ownership-conflict',
    class: 'real',
    summary: 'an object or field belongs to something else',
    advice: 'Let one owner manage it: remove it from the other release or tool, or from this one.',
    matches: inCluster(
      /cannot be imported into|invalid ownership metadata|failed with \d+ conflicts?|already (?:exists|alloc)/,
    ),
  },
  {
    cause: 'helm-retries-exhausted',
    class: 'real',
    summary: 'the release failed and has no retries left',
    advice:
      "Fix the error in the HelmRelease's Released condition. To try again unchanged, run `flux reconcile hr --reset`.",
    matches: any(
      reason('RetriesExceeded', 'MissingRollbackTarget'),
      inHelm(/retries exhausted|exceeded maximum retries|Failed to \w+ after \d+ attempt|missing target release/),
    ),
  },
  {
    cause: 'helm-remediated',
    class: 'real',
    summary: 'the release failed and was undone',
    advice: "Fix the error in the HelmRelease's Released condition: the new version is not running.",
    matches: any(reason('RollbackSucceeded', 'UninstallSucceeded'), inHelm(/^Helm (?:rollback|uninstall) .*succeeded/)),
  },
  {
    cause: 'invalid-expression',
    class: 'real',
    summary: 'a CEL expression is invalid',
    advice: 'Correct the expression in healthCheckExprs or readyExpr.',
    matches: any(reason('InvalidCELExpression'), says(/failed to parse the CEL expression/)),
  },
]
