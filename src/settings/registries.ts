import picomatch from 'picomatch'
import type { Settings } from './settings.ts'

/** Docker Hub has several names, and 443 is the port of a host that names none. */
const canonical = (host: string) =>
  host
    .toLowerCase()
    .replace(/:443$/, '')
    .replace(/^(index|registry-1)\.docker\.io$/, 'docker.io')

/** Whether the input `registries` lets the gate ask `host`, which includes any port, for a chart or an image. */
export function mayAsk(host: string, registries: Settings['registries']): boolean {
  if (registries === 'none') return false
  const name = canonical(host)
  // Brackets enclose an IPv6 address, and are no character class.
  const matches = (glob: string) =>
    [name, `${name}:443`].some((it) => picomatch.isMatch(it, canonical(glob).replace(/[[\]]/g, '\\$&')))
  const { include, exclude } = registries
  return (include.length === 0 || include.some(matches)) && !exclude.some(matches)
}
