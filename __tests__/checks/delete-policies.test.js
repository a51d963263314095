import { beforeAll, expect, test } from 'vitest'
import { runAction } from '../support/action.js'
import { findingsByCase, manifest } from './cases.js'

const OPERATION = "{{ request.operation || 'BACKGROUND' }}"
const is = (key, operator, value) => ({ key, operator, value })
const content = () => is('{{ request.object.spec.replicas }}', 'GreaterThan', 3)
const deny = (conditions = { any: [content()] }) => ({ deny: { conditions } })
const filter = (fields) => ({ resources: { kinds: ['Deployment'], ...fields } })
const writes = () => filter({ operations: ['CREATE', 'UPDATE'] })
const cel = (expression) => ({ validate: { cel: { expressions: [{ expression }] } } })
const loop = (list, body = deny([is('{{ element.name }}', 'Equals', 'x')])) => ({
  validate: { foreach: [{ list, ...body }] },
})
const variable = (fields) => [{ name: 'found', variable: fields }]
const denyFound = deny([is('{{ found }}', 'Equals', 'x')])

function policy(rule = {}, spec = {}, apiVersion = 'kyverno.io/v1', kind = 'ClusterPolicy') {
  const rules = [{ name: 'cap', match: { any: [filter()] }, validate: deny(), ...rule }]
  return manifest(apiVersion, kind, { spec: { validationFailureAction: 'Enforce', rules, ...spec } })
}
const AUDIT = { validationFailureAction: 'Audit' }

const BLOCKING = {
  'a deny that reads the object': policy(),
  'a deny that reads the old object': policy({ validate: deny([is('{{ request.oldObject.spec.x }}', 'Equals', 1)]) }),
  'a deny of everything': policy({ validate: { deny: {} } }),
  'a deny of everything that a precondition picks by content': policy({
    preconditions: [content()],
    validate: { deny: {} },
  }),
  'a namespaced policy': policy({}, {}, 'kyverno.io/v2beta1', 'Policy'),
  'the old spelling of Enforce': policy({}, { validationFailureAction: 'enforce' }),
  'Enforce on the rule': policy({ validate: { failureAction: 'Enforce', ...deny() } }, AUDIT),
  'Enforce in one namespace': policy(
    {},
    { ...AUDIT, validationFailureActionOverrides: [{ action: 'Enforce', namespaces: ['shop'] }] },
  ),
  'the old form of match': policy({ match: filter() }),
  'one unguarded alternative of match': policy({ match: { any: [writes(), filter({ kinds: ['Job'] })] } }),
  'a kind with its version': policy({ match: filter({ kinds: ['apps/v1/Deployment'] }) }),
  'a guard that is one alternative of any': policy({
    preconditions: { any: [is(OPERATION, 'NotEquals', 'DELETE'), content()] },
  }),
  'a guard against another operation': policy({ preconditions: { all: [is(OPERATION, 'NotEquals', 'CREATE')] } }),
  'an exclusion of DELETE in one namespace': policy({
    exclude: { any: [filter({ operations: ['DELETE'], namespaces: ['shop'] })] },
  }),
  'an exclusion of DELETE for another kind': policy({
    exclude: { any: [filter({ operations: ['DELETE'], kinds: ['Job'] })] },
  }),
  'an empty exclusion, as in an exported policy': policy({ exclude: { resources: {} } }),
  'an exclusion of one account': policy({
    exclude: { any: [{ subjects: [{ kind: 'ServiceAccount', name: 'flux' }] }] },
  }),
  'content read through a variable': policy({
    context: variable({ value: '{{ request.object.spec.x }}' }),
    validate: denyFound,
  }),
  'a variable that fails without the object': policy({
    context: variable({ jmesPath: 'request.object.spec.x' }),
    validate: denyFound,
  }),
  'a loop over the old object': policy(loop('request.oldObject.spec.containers')),
  'a pattern in a loop over the old object': policy(
    loop('request.oldObject.spec.containers', { pattern: { name: 'x' } }),
  ),
  'a loop over context data': policy({
    context: [{ name: 'pods', apiCall: { urlPath: '/api/v1/pods' } }],
    ...loop('pods.items'),
  }),
  'unguarded CEL': policy(cel('object.spec.replicas <= 3')),
  'a policy in a List': `apiVersion: v1\nkind: List\nitems:\n-\n${policy().replace(/^/gm, '  ')}`,
}

const PASSING = {
  Audit: policy({}, AUDIT),
  'no action, which is Audit': policy({}, { validationFailureAction: undefined }),
  'Audit on the rule': policy({ validate: { failureAction: 'Audit', ...deny() } }),
  'Audit on the rule, over an override of the policy': policy(
    { validate: { failureAction: 'Audit', ...deny() } },
    { validationFailureActionOverrides: [{ action: 'Enforce' }] },
  ),
  'a policy that is off for admission': policy({}, { admission: false }),
  'a pattern': policy({ validate: { pattern: { spec: { replicas: '<4' } } } }),
  anyPattern: policy({ validate: { anyPattern: [{ spec: { replicas: '{{ request.object.spec.x }}' } }] } }),
  podSecurity: policy({ validate: { podSecurity: { level: 'baseline' } } }),
  'a mutation': policy({ validate: undefined, mutate: { patchStrategicMerge: {} } }),
  'operations without DELETE': policy({ match: { any: [writes()] } }),
  'operations in one filter of all': policy({ match: { all: [writes(), filter()] } }),
  'DELETE among the operations': policy({ match: { any: [filter({ operations: ['CREATE', 'DELETE'] })] } }),
  'an exclusion of DELETE': policy({ exclude: { any: [{ resources: { operations: ['DELETE'] } }] } }),
  'a precondition against DELETE': policy({
    preconditions: { all: [is(OPERATION, 'NotEquals', 'DELETE'), content()] },
  }),
  'a precondition for writes': policy({ preconditions: [is('{{request.operation}}', 'AnyIn', ['CREATE', 'UPDATE'])] }),
  'alternatives that are all writes': policy({
    preconditions: { any: [is(OPERATION, 'Equals', 'CREATE'), is(OPERATION, 'Equals', 'UPDATE')] },
  }),
  'a guard with its sides swapped': policy({ preconditions: [is('DELETE', 'NotEquals', OPERATION)] }),
  'a guard inside an expression': policy({
    preconditions: [is("{{ request.operation != 'DELETE' }}", 'Equals', true)],
  }),
  'a guard through a variable': policy({
    context: variable({ jmesPath: 'request.operation' }),
    preconditions: [is('{{ found }}', 'NotEquals', 'DELETE')],
  }),
  'a guard among the deny conditions': policy({
    validate: deny({ all: [content(), is(OPERATION, 'AllNotIn', ['DELETE'])] }),
  }),
  'a guard on the webhook': policy(
    {},
    { webhookConfiguration: { matchConditions: [{ expression: "request.operation != 'DELETE'" }] } },
  ),
  'a precondition for DELETE': policy({ preconditions: [is(OPERATION, 'Equals', 'DELETE')] }),
  'a precondition against writes': policy({ preconditions: [is(OPERATION, 'AnyNotIn', ['CREATE', 'UPDATE'])] }),
  'a deny of DELETE': policy({ validate: deny({ any: [is(OPERATION, 'AnyIn', ['UPDATE', 'DELETE'])] }) }),
  'a deny of everything that speaks of deleting': policy({
    validate: { message: 'Do not change or delete these.', deny: {} },
  }),
  'a freeze of every kind': policy({ match: filter({ kinds: ['*'], namespaces: ['frozen'] }), validate: { deny: {} } }),
  'a deny that judges the requester': policy({
    validate: {
      message: '{{ request.object.kind }}',
      ...deny([is('{{ request.userInfo.username }}', 'NotEquals', 'ana')]),
    },
  }),
  'a rule against changes': policy({
    validate: deny([is("{{ request.object.spec.x || '' }}", 'NotEquals', '{{request.oldObject.spec.x}}')]),
  }),
  'a rule against changing or removing a field': policy({
    validate: deny({
      any: [
        is("{{ request.object.spec.x || '' }}", 'Equals', ''),
        is('{{ request.object.spec.x }}', 'NotEquals', '{{ request.oldObject.spec.x }}'),
      ],
    }),
  }),
  subresources: policy({ match: filter({ kinds: ['Pod/exec', 'apps/v1/Deployment/scale', 'PodExecOptions'] }) }),
  'a loop over the bare object': policy(loop('request.object.spec.containers[]')),
  'a loop over a variable of the bare object': policy({
    context: variable({ jmesPath: 'request.object.spec.containers', default: [] }),
    ...loop('found'),
  }),
  'a loop over images': policy(loop('images.containers.*')),
  'guarded CEL': policy(cel("request.operation == 'DELETE' || object.spec.replicas <= 3")),
  'CEL behind a precondition': policy({
    celPreconditions: [{ expression: 'object != null' }],
    ...cel('object.spec.replicas <= 3'),
  }),
  'a Policy of another group': policy({}, {}, 'iam.acme.test/v1', 'Policy'),
  'a patch of a policy': policy({ match: undefined }),
  'rules that are no list': policy({}, { rules: 'none' }),
}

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
