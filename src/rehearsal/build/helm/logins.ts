/** The logins that `helm repo add` has stored on the runner. */
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { isLoopback } from '../../../kube/proxy.ts'
import type { RequestOptions } from '../../../registry/http.ts'
import { textOfFile } from '../../../repo/text.ts'
import { at, listOf, textOf } from '../../../repo/values.ts'
import { parseStrings } from './yaml.ts'

function repositoriesFile(
  { HELM_REPOSITORY_CONFIG, HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA = '' } = process.env,
): string {
  const usual = { darwin: join(homedir(), 'Library/Preferences'), win32: APPDATA }[process.platform as string]
  const folder = HELM_CONFIG_HOME || join(XDG_CONFIG_HOME || usual || join(homedir(), '.config'), 'helm')
  return HELM_REPOSITORY_CONFIG || join(folder, 'repositories.yaml')
}

const withSlash = (url = '') => url.replace(/\/?$/, '/')

/** For a request to `target`, on behalf of a repository. A login goes only to the repository's own origin. */
export function loginFor(repository: string, target: URL): Pick<RequestOptions, 'headers' | 'tls'> {
  const file = repositoriesFile()
  const entries = existsSync(file) ? listOf(at(parseStrings(textOfFile(file)), 'repositories')) : []
  const entry = entries.find((it) => withSlash(textOf(at(it, 'url'))) === withSlash(repository))
  const [username, password, ...paths] = ['username', 'password', 'caFile', 'certFile', 'keyFile'].map((key) =>
    textOf(at(entry, key)),
  )
  const [ca, cert, key] = paths.map((path) => (path && existsSync(path) ? readFileSync(path) : undefined))
  const isSafe = new URL(repository).origin === target.origin && (target.protocol === 'https:' || isLoopback(target))
  if (!isSafe) return { tls: { ca } }
  const authorization = `Basic ${Buffer.from(`${username}:${password ?? ''}`).toString('base64')}`
  return { headers: username ? { authorization } : undefined, tls: { ca, cert, key } }
}
