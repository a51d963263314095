import { createHash } from 'node:crypto'
import { gzipSync } from 'node:zlib'
import { createTar } from 'nanotar'

export const digestOf = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`

export function archiveOf(files, folder = '') {
  const entries = Object.entries(files).map(([name, data]) => ({ name: folder + name, data }))
  return gzipSync(createTar(entries, { attrs: { mtime: 0 } }))
}

/** The files below a folder, named relative to it. */
export function filesUnder(files, folder) {
  const prefix = `${folder}/`.replace(/^\.\//, '').replace(/\/+$/, '/').replace(/^\/$/, '')
  const below = Object.entries(files).filter(([name]) => name.startsWith(prefix))
  return Object.fromEntries(below.map(([name, text]) => [name.slice(prefix.length), text]))
}
