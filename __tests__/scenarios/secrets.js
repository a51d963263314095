/** Flux's errors echo values, and those of a Secret must reach nothing that the gate writes. */
import assert from 'node:assert/strict'
import { fails, finding } from '../support/stage/expectations.js'
import { chart, configMap, deployment, layer, release, secret } from '../support/stage/manifests.js'
import { denies } from '../support/stage/webhooks.js'
import { withCharts } from './common.js'

export const PIN = '98765432'
export const FROM_SECRET = { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] } }
export const USES_PIN = `$\{PIN}`

export function keepsSecret(_s, { stdout, stderr, summary, report }) {
  for (const text of [stdout, stderr, summary, JSON.stringify(report)]) assert.ok(!text?.includes(PIN))
}

/** The layer `apps` takes the variable `PIN` from a Secret, and the change adds these objects to it. */
const substituting =
  (objects, value = PIN) =>
  async (s) => {
    await s.apply(secret('vars', { PIN: value }))
    await s.deployed([layer('apps', FROM_SECRET)], { apps: [configMap('web')] })
    await s.push({ apps: [configMap('web'), ...objects] })
  }

/** The release `web` takes the value `message` from a Secret, and the change moves it to a chart with these files. */
const upgrading = (files, layerSpec, inputs) => ({
  needs: 'controllers',
  inputs,
  async arrange(s) {
    const valuesFrom = [{ kind: 'Secret', name: 'vars', valuesKey: 'PIN', targetPath: 'message' }]
    await s.apply(secret('vars', { PIN: `x${PIN}` }))
    s.remote.charts.publish({ ...chart('2.0.0'), ...files })
    await withCharts(s, [release('web', { valuesFrom })], layerSpec)
    await s.push({ apps: [release('web', { valuesFrom, version: '2.0.0' })] })
  },
})
const FAILS = { 'templates/check.yaml': '{{ fail (printf "the value %s is not allowed" .Values.message) }}' }
const SCHEMA = { 'values.schema.json': JSON.stringify({ properties: { message: { pattern: '^[a-z]+$' } } }) }

const red = (...says) => fails('real', finding('reconcile-failed', ...says))

export default [
  {
    name: 'a number in a Secret is withheld, and its field is named',
    needs: 'controllers',
    arrange: substituting([secret('keys', { pin: USES_PIN })]),
    expect: red('Secret/', '.stringData.pin: expected string, got ***', 'invalid-field'),
  },
  {
    name: "a Secret's number in an env value is withheld",
    needs: 'controllers',
    arrange: substituting([deployment('api', '1', { container: { env: [{ name: 'PIN', value: USES_PIN }] } })]),
    expect: red('Deployment/', 'env[name="PIN"].value: expected string, got ***'),
  },
  {
    name: "a Secret's value that reads as a YAML alias is withheld",
    needs: 'controllers',
    arrange: substituting([configMap('api', USES_PIN)], `*x${PIN}`),
    expect: red('unknown anchor *** referenced', 'build-error'),
  },
  {
    name: 'a malformed secretGenerator is withheld',
    needs: 'controllers',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [configMap('web')] })
      await s.push({ 'apps/kustomization.yaml': `secretGenerator:\n  - name: keys\n    literals: [x${PIN}]\n` })
    },
    expect: red('invalid literal source ***', 'build-error'),
  },
  {
    name: "a denial that echoes a Secret's value keeps its webhook and its words",
    async arrange(s) {
      await substituting([configMap('api', `x${USES_PIN}`)])(s)
      await s.webhook(denies('api', `the value x${PIN} is too long`))
    },
    expect: red(/admission webhook "\S+" denied the request: the value \*\*\* is too long/),
  },
  {
    name: "a release's value from a Secret is withheld from its schema's error",
    ...upgrading(SCHEMA),
    expect: red("at '/message': *** does not match pattern '^[a-z]+$'", 'helm-render-error'),
  },
  {
    name: "a release's value from a Secret is withheld from its template's error",
    ...upgrading(FAILS),
    expect: red('app/templates/check.yaml:1:3', 'the value *** is not allowed'),
  },
  {
    name: "a release's value from a Secret is withheld where only its parent's health check is judged",
    ...upgrading(FAILS, { wait: true, timeout: '5s' }, { 'helm-releases': '!*/web' }),
    expect: red('the value *** is not allowed'),
  },
].map((row) => ({ ...row, verify: keepsSecret }))
