import { expect, test } from 'vitest'
import { parseSettings } from '../../src/settings/parse.ts'

const FILES = ['gates', 'labels', 'delete-policies', 'unreferenced']
const SOURCE = { group: 'source.toolkit.fluxcd.io', kind: 'OCIRepository', namespace: 'flux-system', name: 'prod' }
const SELECTION = { include: ['flux-system/*'], exclude: ['*/slow'] }

test('blank inputs take their defaults', () => {
  const { settings, error } = parseSettings({ checks: '', 'gate-active': ' \n' })
  expect(error).toBeUndefined()
  expect(settings).toMatchObject({
    checks: ['gates', 'reconcile', 'prune', 'rollout', 'retired'],
    namedChecks: ['gates'],
    sourceRoot: '.',
    warnOnly: [],
    clusterPaths: [],
    apiVersions: [],
    registries: { include: [], exclude: [] },
    observeMs: 0,
    logLines: 0,
    paths: ['.'],
    gateMarker: 'rollout-gate-activated',
    gateWarnDays: 7,
    gateFailDays: 14,
    gateActive: 'auto',
    kustomizations: { include: [], exclude: [] },
    timeoutMs: 1_800_000,
    retryWindowMs: 300_000,
    retryIntervalMs: 5000,
    requestReconcile: true,
    sweepRetired: false,
    comment: false,
  })
})

test.each([
  ['checks', 'files', 'checks', FILES],
  ['checks', 'ALL', 'checks', [...FILES, 'reconcile', 'prune', 'rollout', 'retired']],
  ['checks', 'cluster, Rollout', 'namedChecks', ['rollout']],
  ['checks', 'rehearse, files, retired', 'checks', [...FILES, 'retired', 'rehearse']],
  ['warn-only', 'rehearse, rollout', 'warnOnly', ['rollout', 'rehearse']],
  ['warn-only', 'Already-Failing, data-loss, gates', 'warnOnly', ['gates', 'data-loss', 'already-failing']],
  ['checks', 'render, files', 'checks', [...FILES, 'render']],
  ['cluster-path', '- clusters/prod\r\n- "clusters/eu west"', 'clusterPaths', ['clusters/prod', 'clusters/eu west']],
  ['base', ' origin/main~1\n', 'base', 'origin/main~1'],
  ['base', 'HEAD^', 'base', 'HEAD^'],
  ['kube-version', '1.30', 'kubeVersion', 'v1.30.0'],
  ['kube-version', 'v1.31.2-eks-7f9249a', 'kubeVersion', 'v1.31.2-eks-7f9249a'],
  ['api-versions', 'a.io/v1beta1, v1\nb.io/v2/Route', 'apiVersions', ['a.io/v1beta1', 'v1', 'b.io/v2/Route']],
  ['registries', 'None', 'registries', 'none'],
  ['registries', 'GHCR.io, !*:5000', 'registries', { include: ['ghcr.io'], exclude: ['*:5000'] }],
  ['observe', '2m', 'observeMs', 120_000],
  ['log-lines', '20', 'logLines', 20],
  ['source-root', ' deploy/prod\n', 'sourceRoot', 'deploy/prod'],
  ['checks', ' Prune ,gates,,gates,\r\n', 'checks', ['gates', 'prune']],
  ['checks', '\uFEFFgates\u00a0\rlabels', 'checks', ['gates', 'labels']],
  ['checks', '- gates # dated\n# - labels\n- "prune"', 'checks', ['gates', 'prune']],
  ['warn-only', 'files', 'warnOnly', FILES],
  ['path', 'my apps, clusters/#1\n', 'paths', ['my apps', 'clusters/#1']],
  ['exclude-paths', "**/*.{json,md}, 'docs/**'", 'excludePaths', ['**/*.{json,md}', 'docs/**']],
  ['gate-warn-days', '0', 'gateWarnDays', 0],
  ['gate-active', 'True', 'gateActive', true],
  ['gate-active', 'FALSE\r\n', 'gateActive', false],
  ['source', 'OCIRepository/flux-system/prod', 'source', SOURCE],
  ['source', 'ocirepository / Flux-System / prod', 'source', SOURCE],
  ['revision', ' ABC1234\n', 'revision', 'ABC1234'],
  ['revision', `prod@sha256:${'a'.repeat(64)}`, 'revision', `prod@sha256:${'a'.repeat(64)}`],
  ['revision', 'source', 'revision', 'source'],
  ['kustomizations', 'flux-system/*, !*/slow,', 'kustomizations', SELECTION],
  ['kustomizations', 'Flux-System/*\r\n"! */slow"', 'kustomizations', SELECTION],
  ['kustomizations', '{a,b}/*', 'kustomizations', { include: ['{a,b}/*'], exclude: [] }],
  ['helm-releases', 'None,', 'helmReleases', 'none'],
  ['timeout', '1h30m', 'timeoutMs', 5_400_000],
  ['timeout', '1.5s', 'timeoutMs', 1500],
  ['retry-interval', '500ms', 'retryIntervalMs', 500],
  ['retry-window', '0', 'retryWindowMs', 0],
  ['retry-also', 'busy, try later\r\n\r\nquota\n', 'retryAlso', ['busy, try later', 'quota']],
])('%s: %j', (name, text, field, value) => {
  const { settings, error } = parseSettings({ [name]: text })
  expect(error).toBeUndefined()
  expect(settings[field]).toEqual(value)
})

test.each([
  ['checks', 'gates, lables', '"lables". It accepts gates, labels'],
  ['checks', 'rehearse, prune', 'rehearse together with prune.'],
  ['checks', 'all, rehearse', 'rehearse together with reconcile, prune, rollout.'],
  ['checks', 'render, rehearse', 'render together with rehearse.'],
  ['checks', 'render, cluster', 'render together with reconcile, prune, rollout, retired.'],
  ['checks', 'data-loss', 'It accepts gates'],
  ['checks', 'rehears', 'Did you mean rehearse?'],
  ['warn-only', 'dataloss', 'Did you mean data-loss?'],
  ['warn-only', 'already_failing', 'Did you mean already-failing?'],
  ['base', '--upload-pack=x', 'one branch, tag or commit'],
  ['base', 'main..HEAD', 'one branch, tag or commit'],
  ['base', 'main:refs/heads/x', 'one branch, tag or commit'],
  ['kube-version', '1.3', 'Did you mean 1.30.0?'],
  ['kube-version', 'latest', 'a version of Kubernetes'],
  ['api-versions', 'monitoring.coreos.com', 'group/version'],
  ['api-versions', '--set/v1', 'group/version'],
  ['registries', 'oci://ghcr.io/team/charts', 'Did you mean ghcr.io?'],
  ['registries', 'none, ghcr.io', 'none, or globs of hosts'],
  ['registries', 'all', 'Did you mean "*"?'],
  ['observe', '30m', 'not shorter than timeout'],
  ['log-lines', '201', 'from 0 to 200'],
  ['checks', ',', 'It accepts gates'],
  ['checks', 'constructor', 'It accepts gates'],
  ['exclude-paths', '{a,b', 'It accepts globs'],
  ['gate-marker', 'example.com/since:', 'Did you mean since?'],
  ['gate-warn-days', '-1', 'a whole number'],
  ['gate-warn-days', '7.5', 'a whole number'],
  ['gate-warn-days', '15', 'exceeds gate-fail-days (14)'],
  ['gate-fail-days', '1e2', 'a whole number'],
  ['gate-active', 'yes', 'auto, true or false'],
  ['sweep-retired', '1', 'true or false'],
  ['source', 'GitRepository/app', 'Did you mean GitRepository/flux-system/app?'],
  ['source', 'HelmRepository/a/b', 'Kind is one of'],
  ['revision', 'main', 'a Git SHA'],
  ['kustomizations', '!apps', 'Did you mean !flux-system/apps or !*/apps?'],
  ['kustomizations', 'Kustomization/a/b', 'Did you mean a/b?'],
  ['kustomizations', 'a/b c/d', 'namespace/name globs'],
  ['helm-releases', 'none, a/b', 'none, or namespace/name'],
  ['timeout', '30', 'Did you mean 30s or 30m?'],
  ['timeout', '5 Minutes', 'Did you mean 5m?'],
  ['timeout', '1h 30m', 'Did you mean 1h30m?'],
  ['timeout', '0s', 'above zero'],
  ['timeout', '600h', 'up to 500h'],
  ['retry-window', '-5m', 'a Go duration'],
  ['retry-window', '1d', 'a Go duration'],
])('%s: %j is refused', (name, text, hint) => {
  const { finding } = parseSettings({ [name]: text }).error
  expect(finding).toMatchObject({ class: 'usage', code: 'input-invalid' })
  expect(finding.message).toContain(`The input ${name} `)
  expect(finding.message).toContain(hint)
})

test('gate-fail-days may be lowered on its own, below the default of gate-warn-days', () => {
  const { settings, error } = parseSettings({ 'gate-warn-days': '7', 'gate-fail-days': '3' })
  expect([error, settings.gateWarnDays, settings.gateFailDays]).toEqual([undefined, 3, 3])
})

test('one error names every bad input', () => {
  expect(parseSettings({ timeout: 'x', comment: 'x' }).error.finding.advice).toContain('timeout, comment')
})

test.each(['kubeconfig', 'github-token'])('a bad %s is never quoted', (name) => {
  const { finding } = parseSettings({ [name]: 'users:\n- token: hunter2' }).error
  expect(JSON.stringify(finding)).not.toContain('hunter2')
})
