/** Splits the name of a container image into its registry, repository and tag or digest. */

export const DOCKER_HUB = 'docker.io'

export interface ImageName {
  /** With its port, if it has one. */
  host: string
  repository: string
  /** The digest if there is one, since the kubelet then ignores the tag. */
  reference: string
}

const HOST = /^(?:[a-z\d](?:[a-z\d.-]*[a-z\d])?|\[[a-f\d:]+\])(?::\d+)?$/i
const PATH_STEP = /^[a-z\d]+(?:(?:[._]|__|-+)[a-z\d]+)*$/
const PARTS = /^([^@]+?)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[a-f\d]{64}|sha384:[a-f\d]{96}|sha512:[a-f\d]{128}))?$/
const MAX_LENGTH = 600

/** Docker Hub has several names. */
export const canonicalHost = (host: string): string =>
  host.toLowerCase().replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB)

/** Reads a name as the kubelet does. The result is undefined for one that the kubelet calls invalid. */
export function parseImageName(image: string): ImageName | undefined {
  const [, name, tag = 'latest', digest] = (image.length <= MAX_LENGTH && PARTS.exec(image)) || []
  if (!name) return undefined
  const [first = '', ...rest] = name.split('/')
  const hasHost = rest.length > 0 && /[.:A-Z]|^localhost$/.test(first)
  const host = hasHost ? canonicalHost(first) : DOCKER_HUB
  const steps = hasHost ? rest : [first, ...rest]
  if (!HOST.test(host) || !URL.canParse(`https://${host}`) || !steps.every((step) => PATH_STEP.test(step)))
    return undefined
  const isOfficial = host === DOCKER_HUB && steps.length === 1
  return { host, repository: [...(isOfficial ? ['library'] : []), ...steps].join('/'), reference: digest ?? tag }
}
