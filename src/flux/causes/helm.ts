/** The steps of a Helm release. */
import { NOT_ONLY_SLOW } from './progress.ts'
import type { Row } from './row.ts'
import { UNHEALTHY } from './wordings.ts'

const HOOK =
  /hooks? failed|(?:failed|:) (?:pre|post)-[a-z]{6,8}\b(?![.-])|warning: Hook |[Jj]ob (?:\S{1,253} )?failed: /
const TEST = /^Helm test failed/

export const HELM = {
  'helm-render-error': {
    summary: 'the chart does not render',
    advice: 'Fix the values or the template. `helm template` with the same chart and values shows the error.',
    signs: [
      {
        during: ['helm'],
        says: [
          /(?:execution|parse) error (?:at|in|on) |template: _|\bexecuting _ at |error converting YAML/,
          /values don't meet the spec|chart requires kubeVersion|error while running post render/,
          /chart dependencies processing failed|missing in _ directory/,
        ],
        // The lookup function asks the API server, which may be at fault.
        unless: [/error calling lookup/],
      },
    ],
  },
  'helm-wait-timeout': {
    summary: "the release's objects did not become ready",
    advice:
      "Run `kubectl describe` on the release's pods. If they are only slow, raise the HelmRelease's spec.timeout.",
    signs: [
      {
        during: ['helm'],
        says: [
          UNHEALTHY,
          /resource (?:_ )?(?:not ready|still exists)|timed out waiting for the condition|exceeded its progress deadline/,
          // With no request named, the deadline is the release's own, though it can strike in the middle of a poll.
          /(?:^|failed: |chart _: )(?:Get _: )?context deadline exceeded(?! \(Client)/,
          /rate limiter Wait returned an error: (?:context deadline|rate: )|would exceed context deadline/,
        ],
        unless: [HOOK, TEST],
      },
    ],
    variants: NOT_ONLY_SLOW,
  },
  'helm-release-locked': {
    summary: 'another Helm operation holds the release',
    advice: 'Check `helm history` for a pending revision, and that nothing but Flux manages the release.',
    signs: [
      {
        during: ['helm'],
        says: [/another operation \(install\/upgrade\/rollback\) is in progress|from stale _ state|^Unlocked Helm/],
      },
    ],
  },
  'helm-release-missing': {
    summary: 'Helm has no deployed release to work on',
    advice:
      "An earlier install failed: fix the error in the HelmRelease's events. `helm history` shows what is stored.",
    signs: [{ during: ['helm'], says: [/has no deployed releases|Release not loaded|cannot re-?use a name/] }],
  },
  'helm-test-failed': {
    summary: "the release's tests failed",
    advice: 'Read the log of the test pod named, and fix the release or its test.',
    signs: [{ reason: ['TestFailed'] }, { during: ['helm'], says: [TEST] }],
  },
  'helm-hook-failed': {
    summary: 'a Helm hook failed',
    advice:
      "Fix the hook that the error names. If that is a Job or a Pod, read its log. If it is only slow, raise the HelmRelease's spec.timeout.",
    signs: [{ during: ['helm'], says: [HOOK] }],
  },
  'helm-retries-exhausted': {
    summary: 'the release failed and has no retries left',
    advice: "Fix the error in the HelmRelease's Released condition. Flux tries again once its chart or values change.",
    signs: [
      { reason: ['RetriesExceeded', 'MissingRollbackTarget'] },
      {
        during: ['helm'],
        says: [/retries exhausted|exceeded maximum retries|Failed to \w+ after \d+ attempt|missing target release/],
      },
    ],
  },
  'helm-remediated': {
    summary: 'the release failed and was undone',
    advice: "Fix the error in the HelmRelease's Released condition: the new version is not running.",
    signs: [
      { reason: ['RollbackSucceeded', 'UninstallSucceeded'] },
      { during: ['helm'], says: [/^Helm (?:rollback|uninstall) .*succeeded/] },
    ],
  },
} satisfies Record<string, Row>
