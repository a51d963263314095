/** client-node runs the plugin. It would wait for ever, quote what the plugin prints, and tell it nothing. */
import { spawn } from 'node:child_process'
import { basename, resolve } from 'node:path'
import { bufferFromFileOrString } from '@kubernetes/client-node/dist/config.js'
import { type Credential, ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js'
import { at, isTrue, listOf, textOf, textsOf } from '../repo/values.ts'
import { UsageError } from '../usage-error.ts'
import type { Issuer, IssuerOptions } from './issuer.ts'
import type { KubeContext } from './kubeconfig.ts'
import { invalidKubeconfig } from './kubeconfig-files.ts'

const MAX_OUTPUT_BYTES = 2 ** 20

export async function runPlugin({ cluster, user }: KubeContext, { limits, signal }: IssuerOptions): ReturnType<Issuer> {
  const { apiVersion, interactiveMode, provideClusterInfo } = user.exec
  const command = textOf(user.exec.command)
  if (!command || !apiVersion) throw invalidKubeconfig("The kubeconfig's exec plugin needs a command and an apiVersion")
  if (interactiveMode === 'Always')
    throw invalidKubeconfig("The kubeconfig's exec plugin needs a terminal (interactiveMode: Always)")
  signal.throwIfAborted()
  const spec = { interactive: false, cluster: isTrue(provideClusterInfo) ? describe(cluster) : undefined }
  const exec = {
    command: /[\\/]/.test(command) ? resolve(user.folder, command) : command,
    args: textsOf(user.exec.args),
    env: [
      // The GitHub token is none of the plugin's business.
      { name: 'INPUT_GITHUB-TOKEN', value: undefined },
      ...listOf(user.exec.env).map((item) => ({ name: at(item, 'name'), value: at(item, 'value') ?? '' })),
      { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }) },
    ],
  }

  let problem: string | undefined
  // Two members that are private, and so a reason to pin client-node's version.
  const auth = new ExecAuth() as unknown as { execFn: unknown; getCredential(user: object): Promise<Credential | null> }
  auth.execFn = guardedSpawn(limits.pluginMs, signal, (found) => {
    problem ??= found
  })
  const status = (await auth.getCredential({ name: 'user', exec }).catch(() => undefined))?.status
  signal.throwIfAborted()
  const token = textOf(status?.token)
  const [certData, keyData] = [status?.clientCertificateData, status?.clientKeyData].map(
    (pem) => textOf(pem) && Buffer.from(String(pem)).toString('base64'),
  )
  if (token || (certData && keyData))
    return { token, certData, keyData, expiresAt: Date.parse(status?.expirationTimestamp ?? '') }
  problem ??= status
    ? 'gave neither a token nor a client certificate with its key'
    : 'did not print an ExecCredential in JSON'
  throw new UsageError(
    'credential-plugin-failed',
    `The kubeconfig's exec plugin ${basename(command).split(/\s/)[0]} ${problem}.`,
    'Install the plugin and log in to its provider in an earlier step. Its output is withheld, since it may hold a credential; `kubectl cluster-info` shows it.',
  )
}

const guardedSpawn =
  (limitMs: number, signal: AbortSignal, report: (problem: string) => void) =>
  (command: string, args: string[], options: object) => {
    // In a process group of its own, a wrapper script can be ended together with what it started.
    const detached = process.platform !== 'win32'
    const child = spawn(command, args, { ...options, detached, stdio: ['ignore', 'pipe', 'pipe'] })
    function kill(problem: string): void {
      report(problem)
      for (const stream of child.stdio) stream?.destroy()
      try {
        if (child.pid) process.kill(detached ? -child.pid : child.pid, 'SIGKILL')
      } catch {
        // It has ended already.
      }
    }
    const timer = setTimeout(kill, limitMs, `gave no answer within ${limitMs / 1000}s`)
    const onAbort = () => kill('was stopped')
    signal.addEventListener('abort', onAbort)
    process.on('exit', onAbort)
    let printed = 0
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        printed += chunk.length
        if (printed > MAX_OUTPUT_BYTES) kill('printed more than 1 MiB')
      })
    }
    // Something that the plugin left running may hold standard error open.
    child.on('exit', () => child.stderr.destroy())
    child.on('error', ({ code }: NodeJS.ErrnoException) =>
      report(code === 'ENOENT' ? 'was not found' : `could not be started (${code})`),
    )
    return child.on('close', (exitCode, killedBy) => {
      clearTimeout(timer)
      signal.removeEventListener('abort', onAbort)
      process.off('exit', onAbort)
      if (exitCode !== 0) report(killedBy ? `was ended by ${killedBy}` : `failed with exit code ${exitCode}`)
    })
  }

function describe({ server, tlsServerName, skipTLSVerify, caFile, caData, proxyUrl, written }: KubeContext['cluster']) {
  const extension = listOf(written.extensions).find((item) => at(item, 'name') === 'client.authentication.k8s.io/exec')
  return {
    server,
    'tls-server-name': tlsServerName,
    'insecure-skip-tls-verify': skipTLSVerify || undefined,
    'certificate-authority-data': caData || bufferFromFileOrString(caFile)?.toString('base64'),
    'proxy-url': proxyUrl,
    config: at(extension, 'extension') ?? null,
  }
}
