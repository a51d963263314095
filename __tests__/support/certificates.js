import { KeyObject, randomBytes, webcrypto } from 'node:crypto'
import { isIP } from 'node:net'
import * as x509 from '@peculiar/x509'

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const DAY = 86_400_000

const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify'])
const pemOf = (key) => KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' })

async function sign(fields) {
  const validity = { notBefore: new Date(Date.now() - DAY), notAfter: new Date(Date.now() + DAY) }
  const serialNumber = `01${randomBytes(8).toString('hex')}`
  const template = { ...validity, serialNumber, signingAlgorithm: ALGORITHM, ...fields }
  return `${(await x509.X509CertificateGenerator.create(template, webcrypto)).toString('pem')}\n`
}

/**
 * A throwaway certificate authority. `cert` is its PEM. `issue` gives a `{ cert, key }` pair in PEM that serves
 * `hosts` and also works as a client certificate for the user `commonName`.
 */
export async function createAuthority(name = 'test-authority') {
  const own = await newKeys()
  const signer = { issuer: `CN=${name}`, signingKey: own.privateKey }
  const cert = await sign({
    ...signer,
    subject: signer.issuer,
    publicKey: own.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  })

  async function issue({ commonName = 'localhost', hosts = ['127.0.0.1', 'localhost'] } = {}) {
    const keys = await newKeys()
    const extensions = [
      new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
    ]
    return {
      cert: await sign({ ...signer, subject: `CN=${commonName}`, publicKey: keys.publicKey, extensions }),
      key: pemOf(keys.privateKey),
    }
  }

  return { cert, issue }
}
