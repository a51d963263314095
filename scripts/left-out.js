/**
 * What client-node's KubeConfig imports for jobs that the gate never gives it: a generated client, proxy agents, and
 * the renewal of cloud and OIDC tokens. Together they would double the bundle, and load on every cluster run.
 */
const UNUSED = new Map([
  ['./gen/index.js', ['createConfiguration', 'ServerConfiguration']],
  ['node-fetch', ['Headers']],
  ['hpagent', ['HttpProxyAgent', 'HttpsProxyAgent']],
  ['socks-proxy-agent', ['SocksProxyAgent']],
  ['jsonpath-plus', ['JSONPath']],
  ['openid-client', ['discovery', 'refreshTokenGrant']],
])
const PREFIX = '\0left-out:'

/** A rolldown plugin that puts a function that throws in the place of each. */
export const leftOut = () => ({
  name: 'left-out',
  resolveId: (source, importer) =>
    UNUSED.has(source) && /@kubernetes[\\/]client-node/.test(importer) ? PREFIX + source : null,
  load(id) {
    if (!id.startsWith(PREFIX)) return null
    const stub = (name) => `export function ${name}() { throw new Error('${name} was left out of the bundle') }`
    return UNUSED.get(id.slice(PREFIX.length)).map(stub).join('\n')
  },
})
