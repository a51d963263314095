import { beforeAll, describe, expect, test } from 'vitest'
import { runAction } from '../../support/action.js'
import { findingsByCase, manifest, runChecks } from '../cases.js'
import { BLOCKING, deny, filter, PASSING, policy, writes } from './kyverno-rules.js'

const CASES = Object.entries({ ...BLOCKING, ...PASSING })
let findings
beforeAll(async () => {
  const byCase = await findingsByCase(
    'delete-policies',
    CASES.map(([, text]) => text),
  )
  findings = new Map(CASES.map(([name], index) => [name, byCase[index]]))
})

test.each(Object.entries(BLOCKING))('flags %s', (name, text) => {
  const line = text.split('\n').findIndex((each) => each.includes('name: cap')) + 1
  expect(findings.get(name)).toMatchObject([{ code: 'policy-blocks-delete', class: 'real', location: { line } }])
})

test.each(Object.keys(PASSING))('passes %s', (name) => {
  expect(findings.get(name)).toEqual([])
})

test('gives each rule its own error, with the fix', async () => {
  const rule = (name, match) => ({ name, match, validate: deny() })
  const rules = [rule('first', filter()), rule('safe', writes()), rule('third', filter())]
  const { errors } = await runAction({
    inputs: { checks: 'delete-policies' },
    files: { 'p.yaml': policy({}, { rules }) },
  })
  expect(errors.map(({ message }) => /rule (\w+) of the Kyverno policy till/.exec(message)[1])).toEqual([
    'first',
    'third',
  ])
  expect(errors[0].message).toContain('operations: [CREATE, UPDATE]')
})

describe('a CEL policy', () => {
  const rule = (operations, resources = ['deployments']) => ({
    apiGroups: ['apps'],
    apiVersions: ['*'],
    operations,
    resources,
  })
  const spec = (fields) => ({
    matchConstraints: { resourceRules: [rule(['*'])] },
    validations: [{ expression: 'object.spec.replicas <= 3' }],
    ...fields,
  })
  const kyverno = (fields) => ({
    'policy.yaml': manifest('policies.kyverno.io/v1', 'ValidatingPolicy', { spec: spec(fields) }),
  })
  const builtIn = (fields, binding) => ({
    'policy.yaml': manifest('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', { spec: spec(fields) }),
    'z-binding.yaml': manifest('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicyBinding', {
      spec: { policyName: 'till', validationActions: ['Deny'], ...binding },
    }),
  })
  const matching = (resourceRule, excludeResourceRules) => ({
    matchConstraints: { resourceRules: [resourceRule], excludeResourceRules },
  })

  test.each([
    ['of Kubernetes', builtIn()],
    ['of Kyverno', kyverno()],
    ['of Kyverno that ignores failures', kyverno({ failurePolicy: 'Ignore' })],
    ['that excludes one name', builtIn(matching(rule(['*']), [{ ...rule(['DELETE']), resourceNames: ['till'] }]))],
  ])('%s is flagged on its operations', async (_, files) => {
    const line = files['policy.yaml'].split('\n').findIndex((text) => text.includes('operations:')) + 1
    const { findings } = await runChecks('delete-policies', files)
    expect(findings).toMatchObject([{ code: 'policy-blocks-delete', location: { file: 'policy.yaml', line } }])
  })

  test.each([
    ['lists writes', builtIn(matching(rule(['CREATE', 'UPDATE'])))],
    ['excludes DELETE', builtIn(matching(rule(['*']), [rule(['DELETE'])]))],
    ['is for a subresource', builtIn(matching(rule(['*'], ['deployments/scale'])))],
    ['has a condition', builtIn({ matchConditions: [{ expression: "request.operation != 'DELETE'" }] })],
    ['judges the old object', builtIn({ validations: [{ expression: 'oldObject.spec.replicas == 0' }] })],
    ['ignores errors', builtIn({ failurePolicy: 'Ignore' })],
    ['is not bound', builtIn({}, { policyName: 'other' })],
    ['is bound to warn', builtIn({}, { validationActions: ['Warn'] })],
    ['is bound to writes', builtIn({}, { matchResources: { resourceRules: [rule(['CREATE'])] } })],
    ['only audits', kyverno({ validationActions: ['Audit'] })],
    ['is off for admission', kyverno({ evaluation: { admission: { enabled: false } } })],
  ])('passes if it %s', async (_, files) => {
    expect((await runChecks('delete-policies', files)).findings).toEqual([])
  })
})
