import { expect, test } from 'vitest'
import { summaryForComment } from '../../src/report/comment.ts'
import { runCli, startAction } from '../support/action.js'
import { BOT, startGitHub } from './github-server.js'
import { finding, gated, gatedFile, report, times } from './samples.js'

const PULL_REQUEST = { name: 'pull_request', payload: { pull_request: { number: 7 } } }
const PERSON = { login: 'someone', type: 'User' }

function start(github, { files = gated(20), event = PULL_REQUEST, inputs, env } = {}) {
  const all = { checks: 'gates', comment: true, 'github-token': 'test-token', ...inputs }
  return startAction({ files, event, inputs: all, env: { GITHUB_API_URL: github.url, ...env } })
}
const run = (github, options) => start(github, options).result
const writes = ({ requests }) => requests.map(({ method }) => method).filter((method) => method !== 'GET')

test('a failure creates the comment, and each later result updates it', async () => {
  const github = await startGitHub()
  await run(github)
  expect(github.comments[0].body).toContain('20 days')
  expect(github.comments[0].body).toContain('(https://github.com/acme/platform/actions/runs/1)')
  await run(github, { files: gated(1), env: { GITHUB_RUN_ID: '2' } })
  expect(github.comments).toMatchObject([{ issue: 7, body: expect.stringContaining('Passed') }])
  expect(github.requests[0].authorization).toBe('token test-token')
})

test('a pass creates none', async () => {
  const github = await startGitHub()
  expect(await run(github, { files: gated(1) })).toMatchObject({ exitCode: 0, annotations: [] })
  expect(writes(github)).toEqual([])
})

test.each([
  ['comment is false', { inputs: { comment: false } }],
  ['there is no pull request', { event: { name: 'push' } }],
])('GitHub is not called when %s', async (_, options) => {
  const github = await startGitHub()
  expect(await run(github, options)).toMatchObject({ exitCode: 1, warnings: [] })
  expect(github.requests).toEqual([])
})

test('a merge group comments on the pull request that its ref names', async () => {
  const github = await startGitHub()
  const head_ref = `refs/heads/gh-readonly-queue/release/pr-1-a/pr-42-${'a'.repeat(40)}`
  await run(github, { event: { name: 'merge_group', payload: { merge_group: { head_ref } } } })
  expect(github.comments).toMatchObject([{ issue: 42, body: expect.stringContaining('queue it again') }])
})

test.each([
  ['job', { env: { GITHUB_JOB: 'other' } }],
  ['workflow', { env: { GITHUB_WORKFLOW: 'other --> x' } }],
  ['comment-key', { inputs: { 'comment-key': 'staging' } }],
])('another %s has a comment of its own', async (_, options) => {
  const github = await startGitHub()
  for (const each of [{}, options, options]) await run(github, each)
  expect(writes(github)).toEqual(['POST', 'POST', 'PATCH'])
})

test('it is found on the third page, behind copies of it', async () => {
  const first = await startGitHub()
  await run(first)
  const { body } = first.comments[0]
  const copies = [
    { user: PERSON, body },
    { user: BOT, body: `> ${body}` },
    { user: null, body: null },
  ]
  const others = times(250, (index) => ({ id: index + 1, issue: 7, ...copies[index % 3] }))
  const github = await startGitHub({ comments: [...others, { id: 251, issue: 7, user: BOT, body }] })
  await run(github, { files: gated(1) })
  expect(github.comments.filter((comment) => comment.body?.includes('Passed'))).toMatchObject([{ id: 251 }])
})

test("a person's token keeps one comment too", async () => {
  const github = await startGitHub({ user: PERSON })
  await run(github)
  await run(github)
  expect(writes(github)).toEqual(['POST', 'PATCH'])
})

test('a comment deleted since the listing is made again', async () => {
  const github = await startGitHub({ intercept: ({ method }, reply) => method === 'PATCH' && reply(404, {}) })
  await run(github)
  expect((await run(github)).warnings).toEqual([])
  expect(writes(github)).toEqual(['POST', 'PATCH', 'POST'])
})

test('a thousand findings fit', async () => {
  const github = await startGitHub()
  const manyGates = times(1000, (index) => gatedFile(20, `g${index}/rollout-gate-activated`)).join('')
  await run(github, { files: { 'kustomization.yaml': manyGates } })
  expect(github.comments).toMatchObject([{ body: expect.stringContaining('more did not fit') }])
})

test('a bad input is commented on as well', async () => {
  const github = await startGitHub()
  await run(github, { inputs: { timeout: 'soon' } })
  expect(github.comments[0].body).toContain('timeout has a bad value')
})

test.each([
  [403, 'Resource not accessible by integration', 'pull-requests: write'],
  [404, 'Not Found', 'pull-requests: write'],
  [403, 'API rate limit exceeded', 'tries again'],
  [401, 'Bad credentials: test-token', 'a valid token'],
  [500, 'Oops\n::error::x', 'tries again'],
])('%i %j is one warning, and the verdict stands', async (status, message, advice) => {
  const github = await startGitHub({ intercept: (_, reply) => reply(status, { message }) })
  const result = await run(github, { files: gated(1) })
  expect(result).toMatchObject({ exitCode: 0, outputs: { verdict: 'pass' } })
  expect(result.annotations).toMatchObject([{ severity: 'warning', message: expect.stringContaining(advice) }])
  expect(result.report.findings).toMatchObject([{ code: 'comment-failed' }])
  expect(result.stdout + result.summary).not.toContain('test-token')
})

test('no token is a warning', async () => {
  const result = await run(await startGitHub(), { inputs: { 'github-token': '' } })
  expect(result.outputs['failure-class']).toBe('overdue')
  expect(result.warnings).toMatchObject([{ message: expect.stringContaining('there is no token') }])
})

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])(
  '%s ends the wait for a silent GitHub, and the rest is reported',
  async (signal) => {
    const github = await startGitHub({ intercept: () => action.kill(signal) })
    const action = start(github)
    const result = await action.result
    expect(result).toMatchObject({ exitCode: 1, outputs: { 'failure-class': 'overdue' } })
    expect(result.warnings).toMatchObject([{ message: expect.stringContaining('the run was stopped') }])
  },
)

test('the command comments from inside a job', async () => {
  const github = await startGitHub()
  const job = { GITHUB_REPOSITORY: 'acme/platform', GITHUB_REF: 'refs/pull/9/merge', GITHUB_TOKEN: 'test-token' }
  await runCli(['--checks', 'gates', '--comment'], { files: gated(20), env: { ...job, GITHUB_API_URL: github.url } })
  expect(github.comments).toMatchObject([{ issue: 9 }])
})

test("a container's log is never in it", () => {
  const comment = summaryForComment(report({ findings: [finding({ log: ['password=hunter2'] })] }), false)
  expect(comment).toContain('failed to build')
  expect(comment).not.toContain('hunter2')
})
