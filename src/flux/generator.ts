import { createHash } from 'node:crypto'
import { type Artifact, type FluxObject, referenceId } from './objects.ts'

export const inputIdsOf = (generator: FluxObject): string[] =>
  (generator.spec?.sources ?? []).map((source) => referenceId(generator, source))

export const outputIdsOf = (generator: FluxObject): string[] =>
  (generator.spec?.artifacts ?? []).map(({ name }) => referenceId(generator, { kind: 'ExternalArtifact', name }))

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
