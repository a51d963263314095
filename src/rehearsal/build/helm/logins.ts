/** The logins that `helm repo add` has stored on the runner. */
import { existsSync, readFileSync } from 'node:fs'
import { isLoopback } from '../../../kube/proxy.ts'
import type { RequestOptions } from '../../../registry/http.ts'
import { helmConfigPath } from '../../../registry/logins.ts'
import { textOfFile } from '../../../repo/text.ts'
import { at, listOf, textOf } from '../../../repo/values.ts'
import { parseStrings } from './yaml.ts'

const withSlash = (url = '') => url.replace(/\/?$/, '/')

/** The options for fetching `target` from a chart repository. The login goes only to the repository's own origin. */
export function loginFor(repository: string, target: URL): Pick<RequestOptions, 'headers' | 'tls'> {
  const file = process.env.HELM_REPOSITORY_CONFIG || helmConfigPath('repositories.yaml')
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
