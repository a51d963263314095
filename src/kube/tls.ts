/** The TLS options with which `transport.ts` connects. */
import { existsSync, readdirSync } from 'node:fs'
import type { RequestOptions } from 'node:https'
import { isIP } from 'node:net'
import { delimiter, join } from 'node:path'
import tls from 'node:tls'
import { textOfFile } from '../repo/text.ts'
import { invalidKubeconfig } from './kubeconfig-files.ts'

/** Where Debian, Red Hat, SUSE, and Alpine or macOS keep the system's certificate authorities. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
]

/** Parsing the system's authorities takes tens of milliseconds, which Node would spend on every connection. */
const contexts = new Map<string, tls.SecureContext>()

/** Makes a connection trust what kubectl would, and check the name that kubectl would. */
export function tlsOptionsOf({ ca, cert, key, servername, rejectUnauthorized }: RequestOptions, host: string) {
  const verifies = rejectUnauthorized !== false
  const id = [ca, cert, verifies].join()
  const secureContext =
    contexts.get(id) ?? createContext({ ca: ca ?? (verifies ? systemAuthorities() : []), cert, key })
  contexts.set(id, secureContext)
  const name = String(servername || host)
  // An address can't be sent as the server's name, and inside a tunnel Node would then check `localhost`.
  const identity = isIP(name)
    ? {
        servername: '',
        checkServerIdentity: (_: string, peer: tls.PeerCertificate) => tls.checkServerIdentity(name, peer),
      }
    : { servername: name }
  // The agent tells pooled connections apart by `cert`, so a renewed one gets a new connection.
  return { secureContext, cert, rejectUnauthorized: verifies, ...identity }
}

function createContext(options: tls.SecureContextOptions): tls.SecureContext {
  try {
    // Go trusts whatever is listed, be it a root, an intermediate or the server's own certificate.
    return tls.createSecureContext({ ...options, allowPartialTrustChain: true })
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw invalidKubeconfig(`The client certificate and key cannot be used together (${code})`)
  }
}

/** The system's, found as Go finds them, and Node's own. Only from Node 22 can the store of macOS or Windows be read. */
function systemAuthorities(): string[] {
  const { SSL_CERT_FILE, SSL_CERT_DIR = '', NODE_EXTRA_CA_CERTS } = process.env
  const inFolders = SSL_CERT_DIR.split(delimiter).flatMap((folder) =>
    ifReadable(() => readdirSync(folder).map((name) => join(folder, name))),
  )
  const files = [SSL_CERT_FILE || SYSTEM_BUNDLES.find(existsSync), ...inFolders, NODE_EXTRA_CA_CERTS]
  const { getCACertificates } = tls as { getCACertificates?(store: 'system'): string[] }
  return [
    ...files.flatMap((file) => (file ? ifReadable(() => [textOfFile(file)]) : [])),
    ...((process.platform !== 'linux' && getCACertificates?.('system')) || []),
    ...tls.rootCertificates,
  ]
}

function ifReadable(read: () => string[]): string[] {
  try {
    return read()
  } catch {
    return []
  }
}
