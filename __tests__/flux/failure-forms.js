/** What Flux's controllers put around an error, by where it happened. */

export const of = (kind, reason) => (message) => ({ kind, reason, message })

export const layer = of('Kustomization', 'ReconciliationFailed')
export const build = of('Kustomization', 'BuildFailed')
export const health = of('Kustomization', 'HealthCheckFailed')
export const git = (error) =>
  of(
    'GitRepository',
    'GitOperationFailed',
  )(`failed to checkout and determine revision: unable to clone 'https://git.acme.test/fleet': ${error}`)
export const apply = (error, reason) =>
  layer(`Deployment/shop/till dry-run failed${reason ? ` (${reason})` : ''}: ${error}`)
export const helm = (error) =>
  of('HelmRelease', 'UpgradeFailed')(`Helm upgrade failed for release shop/till with chart till@2.1.0: ${error}`)
export const prune = (...errors) =>
  of(
    'Kustomization',
    'PruneFailed',
  )(
    `delete failed, errors: ${errors.map((error, index) => `Service/shop/till-${index} delete failed: ${error};`).join('')}`,
  )
export const call = (error) =>
  `Internal error occurred: failed calling webhook "guard.acme.test": failed to call webhook: Post "https://guard.policy.svc:443/check?timeout=5s": ${error}`
export const denial = (text) => `admission webhook "guard.acme.test" denied the request: ${text}`

export const webhook = (error) => apply(call(error), 'InternalError')
export const artifact = of('Kustomization', 'ArtifactFailed')
export const oci = (error) =>
  of('OCIRepository', 'OCIArtifactPullFailed')(`failed to determine artifact digest: ${error}`)
export const bucket = (error) =>
  of('Bucket', 'BucketOperationFailed')(`indexation of objects from bucket 'fleet' failed: ${error}`)
export const release = (reason, message) => of('HelmRelease', reason)(message)
export const chart = (error) => release('SourceNotReady', `HelmChart 'shop/shop-till' is not ready: ${error}`)

/** As Flux worded it before 2.2, and as older reports quote it. */
export const oldApply = (error, reason) => layer(`Deployment/shop/till dry-run failed, reason: ${reason}: ${error}`)
export const API = 'Get "https://10.4.0.1:443/apis/apps/v1/namespaces/shop/deployments/till"'
export const MANIFEST = 'GET https://registry.acme.test/v2/fleet/manifests/v7'
export const SOPS =
  "decryption failed for 'shop/keys': cannot get sops data key: Group 0: FAILED\n  key-1: FAILED\n    - | "
