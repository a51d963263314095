/** The logins that `docker login` and `helm registry login` have left on the runner. */
import { homedir } from 'node:os'
import { join } from 'node:path'
import { parseObject } from '../kube/answer.ts'
import { runProgram } from '../repo/program.ts'
import { textOfFile } from '../repo/text.ts'
import { at, isMapping, type Mapping, textOf } from '../repo/values.ts'
import { canonicalHost, DOCKER_HUB } from './image-name.ts'

/** `basic` is `user:password` in base64. An identity token is exchanged for access tokens. */
export type Login = { basic: string } | { identityToken: string }

const HELPER_MS = 15_000
/** Credential helpers find their own logins through these. */
const HELPER_VARIABLES = [
  'DOCKER_*',
  'AWS_*',
  'GOOGLE_*',
  'CLOUDSDK_*',
  'AZURE_*',
  'DBUS_*',
  'GNUPGHOME',
  'PASSWORD_STORE_*',
]
const DOCKER_HUB_KEY = 'https://index.docker.io/v1/'

/** A path in Helm's configuration folder, as Helm's `helmpath.ConfigPath` gives it. */
export function helmConfigPath(path: string): string {
  const { HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA } = process.env
  const ofPlatform = { darwin: join(homedir(), 'Library/Preferences'), win32: APPDATA }[process.platform as string]
  return join(HELM_CONFIG_HOME || join(XDG_CONFIG_HOME || ofPlatform || join(homedir(), '.config'), 'helm'), path)
}

const configFiles = (): string[] => [
  join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json'),
  process.env.HELM_REGISTRY_CONFIG || helmConfigPath('registry/config.json'),
]

/** A file that is missing or broken holds no login. */
function readConfig(file: string): Mapping | undefined {
  try {
    return parseObject(textOfFile(file))
  } catch {
    return undefined
  }
}

/** A host's entry in `auths` or `credHelpers`, whose keys may be URLs. */
const entryFor = (host: string, entries: unknown): unknown =>
  Object.entries(isMapping(entries) ? entries : {}).find(
    ([key]) => canonicalHost(key.replace(/^https?:\/\/|\/.*/g, '')) === host,
  )?.[1]

const basic = (user: string, password: string): Login => ({
  basic: Buffer.from(`${user}:${password}`).toString('base64'),
})

async function askHelper(helper: string, host: string, signal: AbortSignal): Promise<Login | undefined> {
  const { code, stdout } = await runProgram(`docker-credential-${helper}`, ['get'], {
    inherit: HELPER_VARIABLES,
    timeLimitMs: HELPER_MS,
    stdin: host === DOCKER_HUB ? DOCKER_HUB_KEY : host,
    signal,
  })
  const [user = '', secret] = ['Username', 'Secret'].map((key) => textOf(at(parseObject(stdout), key)))
  if (code !== 0 || !secret) return undefined
  return user === '<token>' ? { identityToken: secret } : basic(user, secret)
}

function storedLogin(entry: unknown): Login | undefined {
  const [identityToken, auth, user, password] = ['identitytoken', 'auth', 'username', 'password'].map((key) =>
    textOf(at(entry, key)),
  )
  if (identityToken) return { identityToken }
  // `base64` on a command line breaks its output into lines, which no header may hold.
  if (auth) return { basic: Buffer.from(auth, 'base64').toString('base64') }
  return user && password ? basic(user, password) : undefined
}

export async function loginFor(host: string, signal: AbortSignal): Promise<Login | undefined> {
  for (const config of configFiles().map(readConfig)) {
    const helper = textOf(entryFor(host, config?.credHelpers) ?? config?.credsStore)
    const login = (helper && (await askHelper(helper, host, signal))) || storedLogin(entryFor(host, config?.auths))
    if (login) return login
  }
  return undefined
}
