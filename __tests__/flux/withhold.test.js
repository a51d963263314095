import { runInNewContext } from 'node:vm'
import { describe, expect, test } from 'vitest'
import { readsSecrets, withholdForLayers, withholdIfAboutSecret, withholdValues } from '../../src/flux/withhold.ts'
import { SAMPLES } from './failure-samples/index.js'

const HELM = 'Helm upgrade failed for release shop/till with chart till@2.1.0: '
const SCHEMA = `${HELM}values don't meet the specifications of the schema(s) in the following chart(s):\n`
const TYPED = 'dry-run failed: failed to create typed patch object'
const DENIED = 'Deployment/shop/till dry-run failed: admission webhook "validate.acme.test" denied the request: '

/** Upstream's wordings. `§` stands for the value. What stands in `«»` is withheld, and all the rest must be kept. */
const ECHOES = [
  `Secret/shop/keys ${TYPED} (shop/keys; /v1, Kind=Secret): .stringData.pin: expected string, got «&value.valueUnstructured{Value:§}»`,
  `Deployment/shop/till ${TYPED} (shop/till; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="app"].env[name="PIN"].value: expected string, got «&value.valueUnstructured{Value:§}»`,
  `Deployment/shop/till ${TYPED}: .spec.replicas: expected numeric (int or float), got «§»`,
  `Service/shop/till dry-run failed (Invalid): Service "till" is invalid: spec.type: Unsupported value: «"§"»: supported values: "ClusterIP", "NodePort"`,
  `ConfigMap/shop/till dry-run failed (Invalid): ConfigMap "till" is invalid: metadata.labels: Invalid value: «"§"»: must be no more than 63 bytes`,
  `Job/shop/seed dry-run failed (Invalid): Job.batch "seed" is invalid: spec.template: Invalid value: «{"env":[{"name":"PIN","value":"§"}]}»: field is immutable`,
  `post build failed for 'Secret.v1.[noGrp]/keys.shop': envsubst error: YAMLToJSON: yaml: unknown anchor «'§'» referenced`,
  'kustomize build failed: apps/keys.yaml: yaml: unmarshal errors:\n  line 7: cannot unmarshal «!!str `§`» into «map[string]string»',
  'kustomize build failed: loading KV pairs: literal sources [«§»]: invalid literal source «§», expected key=value',
  'kustomize build failed: yaml: invalid map key: «map[string]interface {}{"§":interface {}(nil)}»',
  `could not resolve Secret chart values reference 'shop/extra' with key 'pin': key «"§"» has no value`,
  `${HELM}template: till/templates/db.yaml:4:7: executing "till/templates/db.yaml" at <.Values.pin>: wrong type for value; expected string; got «§»`,
  `${HELM}execution error at (till/templates/db.yaml:4:7): the value «§» is not allowed`,
  `${SCHEMA}- at '/auth/pin': «'§'» does not match pattern '^[a-z]+$'`,
  `${SCHEMA}- at '/auth/pin': minimum: got «§», want 5`,
  `${HELM}cannot patch "till" with kind Deployment: «"§"» is invalid: patch: Invalid value: «"{\\"pin\\":\\"§\\"}"»: json: cannot unmarshal number into Go struct field EnvVar.spec.env.value of type string`,
  `${DENIED}the value «§» is too long`,
  `health check failed after 5m0.03s: timeout waiting for: [HelmRelease/shop/till status: 'Failed': yaml: unknown anchor «'§'» referenced]`,
  `unable to clone «'https://bot:§@git.acme.test/fleet'»: authentication required`,
  'Certificate/shop/till Ready=False: InvalidHost: could not resolve «§»',
]
const VALUES = [
  '98765432',
  'hunter2',
  'correcthorse',
  'TopSecretValue',
  'my-secret-value',
  'shop.acme.test',
  'c2VjcmV0=',
]
const HARD_VALUES = ['p@ss:w0rd(1)', 'postgres://app:hunter2@db:5432/shop', 'zebra quartz', 'a"b\'c}d]e', 'x9\ny8']

describe('withholding values', () => {
  test.each(ECHOES)('%s', (wording) => {
    const filled = (value) => wording.replace(/[«»]/g, '').replaceAll('§', value)
    const kept = wording.replace(/«.*?»/gs, '***')
    for (const value of VALUES) expect(withholdValues(filled(value))).toBe(kept)
    for (const value of HARD_VALUES) {
      const shown = withholdValues(filled(value))
      for (const piece of value.match(/\w{2,}/g) ?? [value])
        if (!kept.includes(piece)) expect(shown).not.toContain(piece)
    }
  })

  test.each(['Invalid value: "default"', 'Invalid value: null', "unknown anchor 'secret'", 'got {Value:server}'])(
    'a value that is one of the words of errors is withheld too: %s',
    (message) => expect(withholdValues(message)).toMatch(/(?:value:|anchor|got) \*{3}$/),
  )

  test.each([
    'BuildFailed: decryption secret error: Secret "sops-age" not found',
    'ExternalSecret/shop/keys dry-run failed: no matches for kind "ExternalSecret" in version "external-secrets.io/v1"',
    `post build failed for 'ConfigMap.v1.[noGrp]/till': envsubst error: variable substitution failed: variable not set (strict mode): "REGION"`,
    `kustomize build failed: accumulating resources: accumulation err='accumulating resources from 'till': open /tmp/kustomization-25/apps/till: no such file or directory'`,
    'Namespace/shop dry-run failed (Forbidden): namespaces "shop" is forbidden: User "system:serviceaccount:shop:flux" cannot patch resource "namespaces" in API group "" in the namespace "shop"',
    'Deployment/shop/till dry-run failed (InternalError): Internal error occurred: failed calling webhook "validate.kyverno.svc-fail": failed to call webhook: Post "https://kyverno-svc.kyverno.svc:443/validate/fail?timeout=10s": context deadline exceeded',
    `${DENIED}\n\nresource Deployment/shop/till was blocked due to the following policies \n\nrequire-owner:\n  check-owner: 'validation error: The label owner is required. rule check-owner failed at path /metadata/labels/owner/'`,
    `delete failed, errors: ConfigMap/shop/old delete failed: configmaps "old" is forbidden: ValidatingAdmissionPolicy 'keep' with binding 'keep-all' denied request: deletes are not allowed;`,
    `${HELM}timeout waiting for: [Deployment/shop/till status: 'InProgress']`,
    `${SCHEMA}- at '/auth': additional properties 'pinn', 'usr' not allowed`,
    "HelmChart 'shop/till' is not ready: no 'till' chart with version matching '9.0.0' found",
    "chart pull error: failed to get 'oci://registry.acme.test/till:9.0.0': not found",
    'yaml: unmarshal errors: line 20: mapping key already defined at line 12',
    "Running 'upgrade' action with timeout of 5m0s",
    'Fetching manifests for revision main@sha1:0a1b2c with a timeout of 4m30s',
  ])('keeps all of %s', (message) => expect(withholdValues(message)).toBe(message))

  test.each(['a', ' "', " '", '{ ', 'map[ ', 'literal source ', 'Aa', 'a.', '\nfollowing policies\n a'])(
    'finishes on %j over and over',
    (unit) => {
      const work = () => withholdValues(`${unit.repeat(65_536 / unit.length)} 98765432`)
      expect(runInNewContext('work()', { work }, { timeout: 30_000 })).not.toContain('98765432')
    },
  )

  test('a second pass changes nothing', () => {
    for (const { failure } of SAMPLES) {
      const once = withholdValues(failure.message)
      expect(withholdValues(once)).toBe(once)
    }
  })

  test.each([
    ['Secret/shop/keys dry-run failed: got 98765432', true],
    ['cannot patch "keys" with kind Secret: got 98765432', true],
    ["MalformedYAMLError: yaml: unknown anchor '98765432' referenced", true],
    ['loading KV pairs: literal sources [98765432]', true],
    ['ConfigMap/shop/till dry-run failed: got 98765432', false],
    ['open till.yaml: 98765432', false],
  ])('%s may be about a Secret: %s', (message, withheld) => {
    expect(withholdIfAboutSecret(message).includes('98765432')).toBe(!withheld)
  })
})

describe('the layers whose messages are withheld', () => {
  const object = (kind, name, spec, parent) => {
    const labels = { 'kustomize.toolkit.fluxcd.io/name': parent, 'kustomize.toolkit.fluxcd.io/namespace': 'shop' }
    return [`${kind}/shop/${name}`, { kind, metadata: { namespace: 'shop', name, labels }, spec }]
  }
  const from = (kind) => [{ kind, name: 'vars' }]
  const layers = new Map([
    object('Kustomization', 'plain', { postBuild: { substituteFrom: from('ConfigMap') } }, 'plain'),
    object('Kustomization', 'decrypts', { decryption: { provider: 'sops' } }),
    object('Kustomization', 'substitutes', { postBuild: { substituteFrom: from('Secret') } }),
    object('Kustomization', 'handed', { postBuild: { substitute: { PIN: '1' } } }, 'substitutes'),
    object('Kustomization', 'bare', {}, 'decrypts'),
    object('HelmRelease', 'reads', { valuesFrom: from('Secret') }, 'plain'),
    object('HelmRelease', 'handed', { values: { pin: 1 } }, 'handed'),
    object('HelmRelease', 'plain', { values: { pin: 1 } }, 'plain'),
  ])
  const find = (id) => layers.get(id)

  test('are those that read or decrypt a Secret, and those that they can hand a value', () => {
    expect([...layers].filter(([, layer]) => readsSecrets(layer, find)).map(([id]) => id)).toEqual([
      'Kustomization/shop/decrypts',
      'Kustomization/shop/substitutes',
      'Kustomization/shop/handed',
      'HelmRelease/shop/reads',
      'HelmRelease/shop/handed',
    ])
  })

  test.each([
    ['Kustomization/shop/plain failed.', 'got 42', 'got 42'],
    ['Deployment/shop/till, applied by Kustomization/shop/decrypts, is not ready.', 'got 42', 'got ***'],
    ['Kustomization/shop/plain failed.', 'HelmRelease/shop/reads got 42', 'HelmRelease/shop/reads got ***'],
    ['Kustomization/shop/gone failed.', 'got 42', 'got ***'],
  ])('%s %s', (message, quoted, shown) => {
    expect(withholdForLayers({ message, evidence: [quoted] }, find).evidence).toEqual([shown])
  })
})
