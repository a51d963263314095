/** What the reporters make of a rehearsal, which only a real API server can give them. */
import { afterAll, expect, test } from 'vitest'
import { edit, namespace } from '../rehearsals/common.js'
import { conform } from '../report/conform.js'
import { startGitHub } from '../report/github-server.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { playRehearsal } from '../support/rehearsal/index.js'
import { createBackend } from '../support/stage/backend.js'
import { configMap, job } from '../support/stage/manifests.js'

const backend = createBackend({ real: true })
afterAll(() => backend.stop())

async function rehearse(row) {
  let result
  const verify = (_, run) => {
    result = run
  }
  await playRehearsal(backend, { ...row, verify, history: 'shallow', pushed: false })
  return result
}

test('a green rehearsal comments with its changes, and logs them', async () => {
  const github = await startGitHub()
  const change = edit([configMap('old')], (s) => [
    namespace(`${s.namespace}-new`),
    configMap('web', 'hello', { namespace: `${s.namespace}-new` }),
  ])
  const { report, stdout } = await rehearse({
    inputs: { comment: true, 'github-token': 'test-token' },
    arrange(s) {
      s.env = { GITHUB_API_URL: github.url, GITHUB_REF: 'refs/pull/7/merge' }
      return change(s)
    },
    expect: green(['deleted ConfigMap/old', 'created Namespace/$-new', 'created ConfigMap/web: namespace comes']),
  })
  const body = /Rehearsed: would delete.*would be deleted \| `ConfigMap\/\S+\/old`.*would be created.*Not rehearsed:/s
  expect(github.comments).toMatchObject([{ issue: 7, body: expect.stringMatching(body) }])
  expect(stdout).toMatch(/^ {2}would be deleted ConfigMap\/\S+\/old$/m)
  expect(conform(report)).toContain('Change.notRehearsed?')
})

test("a Job's immutable template is not quoted", async () => {
  const { report, stdout, summary } = await rehearse({
    arrange: edit([job('seed')], [job('seed', '2')]),
    expect: red(finding('apply-refused', 'immutable-field')),
  })
  // The template speaks of ImagePullSecrets, so it is withheld and not only cut.
  expect(report.findings[0].evidence).toEqual([expect.stringMatching(/Invalid value: \*\*\*: field is immutable$/)])
  expect(stdout + summary).not.toMatch(/terminationMessagePath/i)
})
