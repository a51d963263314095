import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { runAction } from '../support/action.js'
import { removeFolder, temporaryFolder } from '../support/files.js'
import { programOnPath } from '../support/programs.js'
import { LOOPBACK_ONLY } from '../support/rehearsal/index.js'
import { startRemote } from '../support/remote/index.js'
import { chartBump } from './chart-bump.js'
import { conform } from './conform.js'
import { startGitHub } from './github-server.js'

async function commentOn(options) {
  const [remote, github, folder] = [await startRemote(), await startGitHub(), temporaryFolder()]
  onTestFinished(() => remote.stop().then(() => removeFolder(folder)))
  const workspace = join(folder, 'repository')
  const { base } = await chartBump(remote, workspace, options)
  const { report } = await runAction({
    workspace,
    event: { name: 'pull_request', payload: { pull_request: { number: 7, base: { sha: base } } } },
    inputs: { checks: 'render', comment: true, 'github-token': 'test-token', ...LOOPBACK_ONLY },
    env: { GITHUB_API_URL: github.url },
  })
  return { report, comment: github.comments[0].body }
}

describe.skipIf(!['flux', 'helm'].every((name) => programOnPath(name)))('with flux and helm on PATH', () => {
  test('the comment on a chart bump shows the lost claim, the chart and the image without a click', async () => {
    const [unfolded, folded] = (await commentOn()).comment.split('<details>')
    expect(unfolded).toMatch(
      /^### ❌ This change is not safe to merge: PersistentVolumeClaim\/docs\/wiki would be deleted\. No cluster was asked\.$/m,
    )
    expect(unfolded).toMatch(/`1.4.0` → `2.0.0`.*\n.*would be deleted \| ↳.*\n.*wiki:3.1` → `example.com\/wiki:4.0`/)
    expect(folded).toMatch(/^- +claimName: wiki\n\+ +claimName: wiki-data$/m)
  })

  test('what two clusters share is shown once', async () => {
    const { comment, report } = await commentOn({ clusters: ['clusters/prod', 'clusters/staging'] })
    for (const once of [/code `data-loss` · clusters: both/g, /would be deleted \| .*\| both \|/g, /^\+ +claimName/gm])
      expect(comment.match(once)).toHaveLength(1)
    expect(conform(report)).toEqual(
      expect.arrayContaining(['Report.clusters?', 'Finding.clusters?', 'Change.clusters?']),
    )
  })
})
