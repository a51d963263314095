const unused = (...names) =>
  names.map((name) => `export function ${name}() { throw new Error('${name} was left out of the bundle') }`).join('\n')

/** What a package imports, and every run would load, for a job that the gate never gives it. */
const STAND_INS = [
  // A generated client, proxy agents, and the renewal of cloud and OIDC tokens.
  ['@kubernetes/client-node', './gen/index.js', unused('createConfiguration', 'ServerConfiguration')],
  ['@kubernetes/client-node', 'node-fetch', unused('Headers')],
  ['@kubernetes/client-node', 'hpagent', unused('HttpProxyAgent', 'HttpsProxyAgent')],
  ['@kubernetes/client-node', 'socks-proxy-agent', unused('SocksProxyAgent')],
  ['@kubernetes/client-node', 'jsonpath-plus', unused('JSONPath')],
  ['@kubernetes/client-node', 'openid-client', unused('discovery', 'refreshTokenGrant')],
  // Encodings that no byte order mark names.
  [
    '@exodus/bytes',
    '@exodus/bytes/single-byte.js',
    unused('createSinglebyteDecoder', 'latin1toString', 'latin1fromString'),
  ],
]
const PREFIX = '\0left-out:'

/** A rolldown plugin that puts the stand-ins in. */
export const leftOut = () => ({
  name: 'left-out',
  resolveId(source, importer = '') {
    const index = STAND_INS.findIndex(
      ([from, name]) => name === source && importer.replaceAll('\\', '/').includes(from),
    )
    return index < 0 ? null : PREFIX + index
  },
  load: (id) => (id.startsWith(PREFIX) ? STAND_INS[id.slice(PREFIX.length)][2] : null),
})
