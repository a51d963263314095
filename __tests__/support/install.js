/** The command as a user installs it: outside the checkout, and with no registry in reach. */
import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { PROJECT, removeFolder, temporaryFolder } from './files.js'
import { startProcess } from './process.js'
import { output } from './programs.js'

export const ORIGINS = ['a tarball', 'a git URL']

const { files } = JSON.parse(readFileSync(join(PROJECT, 'package.json'), 'utf8'))

/** Installs from one of ORIGINS, and gives `use` a function that starts the command for a stage with these inputs. */
export async function withInstalled(origin, use) {
  const root = temporaryFolder()
  const repository = join(root, 'repository')
  const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: '1' }
  const git = (...args) => output('git', args, { env, cwd: repository })
  const npm = (...args) =>
    output('npm', [...args, '--offline', '--no-audit', '--no-update-notifier'], { env, cwd: root })

  function start({ namespace, workspace }, inputs) {
    const all = { source: `GitRepository/${namespace}/flux-system`, ...inputs }
    const flags = Object.entries(all).map(([flag, value]) => `--${flag}=${value}`)
    return startProcess(join(root, 'bin/flux-deploy-gate'), [...flags, '--json'], { env, cwd: workspace })
  }

  try {
    for (const path of [...files, 'package.json', 'package-lock.json']) {
      cpSync(join(PROJECT, path), join(repository, path), { recursive: true })
    }
    await git('init')
    await git('add', '.')
    await git('-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Release')
    const specifier =
      origin === 'a tarball' ? join(root, (await npm('pack', repository)).trim()) : `git+${pathToFileURL(repository)}`
    const install = () => npm('install', '--global', '--prefix', root, specifier)
    // The second time is an upgrade.
    await install().then(install)
    await use(start)
  } finally {
    removeFolder(root)
  }
}
