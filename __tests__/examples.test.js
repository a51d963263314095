import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { PROJECT, removeFolder, temporaryFolder } from './support/files.js'

const jobsOf = (name) => parse(readFileSync(join(PROJECT, 'docs/examples', name), 'utf8')).jobs

test.each(['merge-queue.yml', 'restore-main.yml'])('%s checks the files before it deploys', (name) => {
  const { steps } = jobsOf(name).deploy
  const beforePush = steps.slice(
    0,
    steps.findIndex(({ run }) => run?.includes('flux push')),
  )
  expect(beforePush.map((step) => step.with?.checks).join()).toContain('files, rehearse')
})

const LEAVE = 'git update-ref -d "$GITHUB_REF"'

test.each([
  ['merges', `git update-ref refs/heads/main "$GITHUB_SHA"; ${LEAVE}`, 'merged=true\n'],
  ['is evicted', LEAVE, ''],
])('restore-main.yml waits out a network failure, and sees that a change %s', (_, meanwhile, outputs) => {
  const cwd = temporaryFolder()
  onTestFinished(() => removeFolder(cwd))
  // The repository is its own remote, which is unreachable until the first pause. The queue acts in the second.
  const script = `
    git init -q -b main && git config user.name ana && git config user.email ana@acme.test
    git commit -q --allow-empty -m main && git remote add origin ./missing
    GITHUB_SHA=$(git commit-tree -p main -m queued 'main^{tree}') GITHUB_REF=refs/heads/gh-readonly-queue/main/pr-1
    git update-ref "$GITHUB_REF" "$GITHUB_SHA"
    sleep() { git remote set-url origin .; sleep() { ${meanwhile}; echo left; }; }
    GITHUB_OUTPUT=outputs && touch outputs
    ${jobsOf('restore-main.yml').outcome.steps.at(-1).run}
    cat outputs`
  const options = { cwd, env: { PATH: process.env.PATH }, encoding: 'utf8', stdio: 'pipe', timeout: 20_000 }
  expect(execFileSync('bash', ['-ec', script], options)).toBe(`left\n${outputs}`)
})
