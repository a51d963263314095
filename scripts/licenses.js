import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const PACKAGE_FOLDER = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/
const LICENSE_FILE = /^(licen[cs]e|copying|notice)/i

/** A rolldown plugin that writes licenses.txt, with the licence of every package that has code in the bundle. */
export const licenses = () => ({
  name: 'licenses',
  generateBundle(_options, bundle) {
    const modules = Object.values(bundle).flatMap((chunk) => Object.entries(chunk.modules ?? {}))
    const bundled = modules.filter(([, { renderedLength }]) => renderedLength > 0)
    const folders = new Set(bundled.flatMap(([id]) => PACKAGE_FOLDER.exec(id)?.[0] ?? []))
    const entries = [...new Set([...folders].map(entryOf))].sort()
    this.emitFile({ type: 'asset', fileName: 'licenses.txt', source: entries.join(`\n${'-'.repeat(80)}\n\n`) })
  },
})

function entryOf(folder) {
  const read = (file) => readFileSync(join(folder, file), 'utf8').replaceAll('\r\n', '\n').trim()
  const { name, version, license } = JSON.parse(read('package.json'))
  const files = readdirSync(folder).filter((file) => LICENSE_FILE.test(file))
  if (files.length === 0) throw new Error(`${name} is bundled, but has no licence file`)
  return `${name} ${version} (${license})\n\n${files.sort().map(read).join('\n\n')}\n`
}
