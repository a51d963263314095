import assert from 'node:assert/strict'
import { shippedRoles } from '../support/cluster/index.js'
import { passes } from '../support/stage/expectations.js'
import { chart, configMap, layer, role, source } from '../support/stage/manifests.js'

/** The role that docs/security.md adds so that the gate can look up objects of the user's own kinds. */
export const LOOKUPS = role({ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['get'] })
export const WITH_LOOKUPS = ['read-write', LOOKUPS]

/** A shipped role as it was first released, when it could not read ConfigMaps. */
export const withoutConfigMaps = (name) =>
  shippedRoles(name).map((manifest) => ({
    ...manifest,
    ...(manifest.rules && {
      rules: manifest.rules.map((rule) => ({ ...rule, resources: rule.resources.filter((it) => it !== 'configmaps') })),
    }),
  }))

export const CHANGE = { apps: [configMap('web', 'changed')] }

/** A green with no retry and no warning, or with one of each for a pass that Flux abandoned. */
export const MAY_RETRY_ABANDONED = {
  expect: passes({ retries: [0, 1], warnings: 'any' }),
  verify(_, { outputs, warnings }) {
    assert.equal(warnings.length, Number(outputs.retries))
    for (const { message } of warnings) assert.match(message, /its own status/)
  },
}

/** One healthy layer, `apps`, that holds the ConfigMap `web`. */
export const oneLayer = (s, spec, source) => s.deployed([layer('apps', spec)], { apps: [configMap('web')] }, source)

/** A healthy change to one layer, which Flux has not heard of. */
export async function healthyChange(s) {
  await oneLayer(s)
  await s.push(CHANGE)
}

/** That change, with a webhook that behaves in this way. Returns the function that removes the webhook. */
export async function changeMeets(s, review) {
  await healthyChange(s)
  return s.webhook(review)
}

/** Healthy layers, each of which depends on the one before it and holds a ConfigMap of its own name. */
export function chain(s, names) {
  const layers = names.map((name, index) => layer(name, { dependsOn: index ? [names[index - 1]] : undefined }))
  return s.deployed(layers, Object.fromEntries(names.map((name) => [name, [configMap(name)]])))
}

/** A healthy parent, `cluster`, that applies these layers from Git. */
export const parentOf = (s, children, tree, spec) =>
  s.deployed([layer('cluster', spec)], { cluster: children, ...tree })

/** Waits until a pass is held up by a webhook from `holds`, and the judge has had its chance to decide too early. */
export async function whileHeld(s, hold) {
  await s.until('the held pass', () => hold.reached)
  await s.undecided()
}

/** A healthy layer, `apps`, that holds these objects and has a chart repository to draw on. */
export async function withCharts(s, objects, spec) {
  s.remote.charts.publish(chart('1.0.0'))
  await s.apply(source(s.remote.host, 'HelmRepository', { name: 'charts' }))
  await s.isReady('HelmRepository/charts')
  await s.deployed([layer('apps', spec)], { apps: objects })
}

/** A `during` that ends the pass held by `s.hold` with this answer from the webhook. */
export const endHeldPass = (answer) => async (s) => {
  await whileHeld(s, s.hold)
  s.hold.release(answer)
}
