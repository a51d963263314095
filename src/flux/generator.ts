import { createHash } from 'node:crypto'
import picomatch from 'picomatch/posix.js'
import { type Artifact, type FluxObject, referenceId } from './objects.ts'

export const inputIdsOf = (generator: FluxObject): string[] =>
  (generator.spec?.sources ?? []).map((source) => referenceId(generator, source))

/** Stands for every artifact of a namespace that a `pathPattern` may come to name. */
export const anyOutputId = (namespace = ''): string => `ExternalArtifact/${namespace}/*`

export function outputIdsOf(generator: FluxObject): string[] {
  const { spec, metadata } = generator
  if (spec?.pathPattern) return [anyOutputId(metadata.namespace)]
  return (spec?.artifacts ?? []).map(({ name }) => referenceId(generator, { kind: 'ExternalArtifact', name }))
}

/** Whether one of the generator's artifacts has this name, or a template such as `app-{app}` that could give it. */
export function mayGenerate({ spec }: FluxObject, name: string): boolean {
  const globs = (spec?.artifacts ?? []).map((artifact) => artifact.name.replace(/(?:\{\w+\})+/g, '*'))
  return picomatch.isMatch(name, globs, { dot: true })
}

/** Whether the generator's last build read exactly these artifacts, given in the order of its sources. */
export function builtFrom(generator: FluxObject, artifacts: (Artifact | undefined)[]): boolean {
  const inputs = (generator.spec?.sources ?? []).map(({ alias }, index) => {
    const { digest, revision, url } = artifacts[index] ?? {}
    return `${alias}=[digest=${digest},revision=${revision},url=${url}]`
  })
  const digest = createHash('sha256').update(inputs.sort().join('|')).digest('hex')
  return generator.status?.observedSourcesDigest === `sha256:${digest}`
}

/** The digest that the generator last gave one of its artifacts. */
export function generatedDigest({ status }: FluxObject, name: string): string | undefined {
  return Array.isArray(status?.inventory) ? status.inventory.find((entry) => entry.name === name)?.digest : undefined
}
