const SOURCE = 'source.toolkit.fluxcd.io'

export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt'
export const ORIGIN = 'org.opencontainers.image.revision'

/** The `apiVersion` of each kind in a current Flux release. */
export const API_VERSIONS = {
  Kustomization: 'kustomize.toolkit.fluxcd.io/v1',
  HelmRelease: 'helm.toolkit.fluxcd.io/v2',
  ArtifactGenerator: 'source.extensions.fluxcd.io/v1beta1',
  ...Object.fromEntries(
    ['GitRepository', 'OCIRepository', 'Bucket', 'HelmRepository', 'HelmChart', 'ExternalArtifact'].map((kind) => [
      kind,
      `${SOURCE}/v1`,
    ]),
  ),
}

const STATUS_MANAGERS = {
  Kustomization: 'gotk-kustomize-controller',
  HelmRelease: 'helm-controller',
  ArtifactGenerator: 'source-watcher',
}

/** The options with which a controller writes the status and finalizer of one of its own objects. */
export const asControllerOf = ({ kind }) => ({ manager: STATUS_MANAGERS[kind] ?? 'source-controller' })

export const conditionOf = (object, type) => object?.status?.conditions?.find((each) => each.type === type)

export const holds = (object, type) => conditionOf(object, type)?.status === 'True'

/** Flux's own way to name an object in a message. */
export const nameOf = ({ kind, metadata }) => [kind, metadata.namespace, metadata.name].filter(Boolean).join('/')

const UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

export const milliseconds = (duration) =>
  [...duration.matchAll(/([\d.]+)(ms|s|m|h)/g)].reduce((sum, [, count, unit]) => sum + count * UNITS[unit], 0)
