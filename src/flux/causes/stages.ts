/** What was under way. The same words, such as a refused connection, have another cause in each stage. */

export type Stage =
  'webhook' | 'source' | 'download' | 'decrypt' | 'remote-base' | 'build' | 'health' | 'helm' | 'apply'

const SOURCE_KIND = /^(?:(?:Git|OCI|Helm)Repository|Bucket|HelmChart|ArtifactGenerator|ExternalArtifact)$/i

export const STAGE_WORDINGS = {
  webhook: /failed (?:calling (?:admission )?|to call )webhook|conversion webhook for|admission plugin _ failed/,
  download: /failed to (?:download (?:artifact|archive|chart from)|verify archive)|not load chart/,
  sourceOfRelease: /^\w+ _ is not ready: /,
  request: /\bGET _ giving up|\bGet _: /,
  sourceLookup: /get [Ss]ource/,
  decrypt: /decryption failed|error decrypting|sops data key/,
  build: /(?:kustomize|post) build failed/,
  variables: /substitute from _ error/,
  remoteBase: /Get _: |(?:timeout running|failed to run) _|from _: (?:[\w ]{0,30}: )?status code/,
  health: /^[Hh]ealth check failed/,
}

export function stageOf(kind: string, reason: string, words: string): Stage {
  const says = (name: keyof typeof STAGE_WORDINGS) => STAGE_WORDINGS[name].test(words)
  if (says('webhook')) return 'webhook'
  if (says('download')) return 'download'
  if (SOURCE_KIND.test(kind) || says('sourceOfRelease')) return 'source'
  if (reason === 'ArtifactFailed' && says('request') && !says('sourceLookup')) return 'download'
  if (says('decrypt')) return 'decrypt'
  // Variables are read from the API server, whose faults are no fault of the build.
  if (says('build') && !says('variables')) return says('remoteBase') ? 'remote-base' : 'build'
  if (/^HelmRelease$/i.test(kind) || words.startsWith('Helm ')) return 'helm'
  return reason === 'HealthCheckFailed' || says('health') ? 'health' : 'apply'
}
