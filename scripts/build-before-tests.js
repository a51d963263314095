import { execFileSync } from 'node:child_process'

/** The tests run dist/, so however Vitest is started, they must never meet one that is older than the source. */
export default function setup(project) {
  const build = () => {
    execFileSync(process.execPath, ['scripts/build.js'], { cwd: project.config.root, stdio: 'inherit' })
  }
  build()
  project.onTestsRerun(build)
}
