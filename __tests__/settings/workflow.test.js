import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { readWorkflow } from '../../src/settings/workflow.ts'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'

const QUEUE = 'refs/heads/gh-readonly-queue/release/1.x/pr-42-abc123'

test.each([
  ['pull_request', { pull_request: { number: 7 } }, '', { pullRequest: 7, mergeGroup: undefined }],
  ['issue_comment', { issue: { number: 8, pull_request: {} } }, '', { pullRequest: 8 }],
  ['issue_comment', { issue: { number: 8 } }, '', { pullRequest: undefined }],
  ['push', { repository: { default_branch: 'trunk' } }, '', { pullRequest: undefined, defaultBranch: 'trunk' }],
  [
    'merge_group',
    { merge_group: { head_ref: QUEUE, head_sha: 'f00', base_ref: 'refs/heads/release/1.x' } },
    '',
    { pullRequest: 42, mergeGroup: { headSha: 'f00', baseBranch: 'release/1.x' } },
  ],
  ['push', { ref: 'refs/heads/env/prod', before: 'b0' }, '', { branch: 'env/prod', baseSha: 'b0' }],
  ['push', { ref: 'refs/tags/v1', before: '0000' }, '', { branch: undefined, baseSha: undefined }],
  ['schedule', {}, 'refs/heads/main', { branch: 'main' }],
  ['pull_request', { before: 'b0', pull_request: { number: 7, base: { sha: 'ba5e' } } }, '', { baseSha: 'ba5e' }],
  ['merge_group', { merge_group: { base_sha: 'ba5e' } }, '', { baseSha: 'ba5e' }],
  ['merge_group', '{ not JSON', QUEUE, { pullRequest: 42, mergeGroup: { baseBranch: 'release/1.x' } }],
  ['pull_request', { pull_request: { number: 'x' } }, 'refs/pull/9/merge', { pullRequest: 9 }],
])('%s with %j', (name, payload, ref, expected) => {
  const folder = temporaryFolder()
  onTestFinished(() => removeFolder(folder))
  writeFiles(folder, { event: typeof payload === 'string' ? payload : JSON.stringify(payload) })
  const env = { GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH: join(folder, 'event'), GITHUB_REF: ref }
  expect(readWorkflow(folder, env)).toMatchObject(expected)
})
