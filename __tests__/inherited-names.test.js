/** Every JavaScript object has a `constructor` and a `toString`. A user's text that spells one is still just text. */
import { expect, test } from 'vitest'
import { runCli } from './support/action.js'

const SAMPLES = {
  'kustomization.yaml': `# example.com/rollout-gate-activated: 2020-01-01
resources: [policy.yaml]
namespace: shop
labels: [{pairs: {app: a/b}}]
patches: [{target: {kind: Deployment}, patch: "[{op: add, path: /metadata/labels/app, value: a/b}]"}]`,
  'map.yaml': `apiVersion: v1
kind: ConfigMap
data: {a: {{ template }}}
metadata:
  name: map
  labels:
    {{ key }}: x
    {one: x}: x
    [{two: x}]: x
    app: a/b`,
  'policy.yaml': `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: policy}
spec:
  validationFailureAction: Enforce
  rules:
  - name: rule
    match: {any: [{resources: {kinds: [Pod], operations: [DELETE]}}]}
    context: [{name: size, variable: {jmesPath: request.object.spec}}]
    preconditions: {all: [{key: "{{ request.operation }}", operator: Equals, value: DELETE}]}
    validate: {cel: {expressions: [{expression: "has(object.spec) || variables.size"}]}}`,
}

/** A folder for each word of each sample, with `name` in that word's place. */
const filesWith = (name) =>
  Object.entries(SAMPLES).flatMap(([file, text], sample) =>
    [...text.matchAll(/[a-z]+/gi)].map(({ 0: word, index }) => [
      `${sample}-${index}/${name}/${file}`,
      text.slice(0, index) + name + text.slice(index + word.length),
    ]),
  )

async function findingsWith(name) {
  const { report } = await runCli(['--checks', 'files', '--exclude-paths', name, '--json'], {
    files: Object.fromEntries(filesWith(name)),
  })
  return report.findings.map(({ code, location }) => `${code} ${location?.file.split('/')[0]}:${location?.line}`)
}

test.each([
  ['constructor', 'constructer'],
  ['toString', 'toStrung'],
  ['__proto__', '__prota__'],
])('in any place of a manifest, %s is read as %s is', async (name, harmless) => {
  const [found, expected] = await Promise.all([name, harmless].map(findingsWith))
  expect(expected.length).toBeGreaterThan(50)
  expect(found).toEqual(expected)
})
