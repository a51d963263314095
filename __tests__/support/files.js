import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url))

export const temporaryFolder = () => realpathSync(mkdtempSync(join(tmpdir(), 'flux-deploy-gate-')))

export const removeFolder = (folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 3 })

/** Writes `{ 'relative/path': text or Buffer }` under `folder`. */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content)
  }
}
