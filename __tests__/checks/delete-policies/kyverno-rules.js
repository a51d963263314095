/** Kyverno rules that refuse a DELETE by accident, and rules that let it pass or mean to refuse it. */
import { manifest } from '../cases.js'

const OPERATION = "{{ request.operation || 'BACKGROUND' }}"
const CAPPED = 'object.spec.replicas <= 3'
const is = (key, operator, value) => ({ key, operator, value })
const content = () => is('{{ request.object.spec.replicas }}', 'GreaterThan', 3)
export const deny = (conditions = { any: [content()] }) => ({ deny: { conditions } })
export const filter = (fields) => ({ resources: { kinds: ['Deployment'], ...fields } })
export const writes = () => filter({ operations: ['CREATE', 'UPDATE'] })
const expressions = (...texts) => texts.map((expression) => ({ expression }))
const cel = (...texts) => ({ validate: { cel: { expressions: expressions(...texts) } } })
const celWith = (expression, test) => ({
  validate: { cel: { variables: [{ name: 'found', expression }], expressions: expressions(test) } },
})
const celBehind = (expression, test = CAPPED) => ({ celPreconditions: [{ name: 'if', expression }], ...cel(test) })
const assert = (tree) => ({ validate: { assert: tree } })
const againstOld = (operator) => ({
  validate: deny([is('{{ request.object.spec.replicas }}', operator, '{{ request.oldObject.spec.replicas }}')]),
})
const loop = (list, body = deny([is('{{ element.name }}', 'Equals', 'x')])) => ({
  validate: { foreach: [{ list, ...body }] },
})
const variable = (fields) => [{ name: 'found', variable: fields }]
const denyFound = deny([is('{{ found }}', 'Equals', 'x')])
const FAILING = variable({ jmesPath: 'request.object.spec.x' })
const PATTERN = { pattern: { spec: { replicas: '<4' } } }
const patternOf = (fields) => ({ context: variable(fields), validate: { pattern: { spec: { x: '{{ found }}' } } } })
const notDelete = () => is(OPERATION, 'NotEquals', 'DELETE')

export function policy(rule = {}, spec = {}, apiVersion = 'kyverno.io/v1', kind = 'ClusterPolicy') {
  const rules = [{ name: 'cap', match: { any: [filter()] }, validate: deny(), ...rule }]
  return manifest(apiVersion, kind, { spec: { validationFailureAction: 'Enforce', rules, ...spec } })
}
const AUDIT = { validationFailureAction: 'Audit' }

export const BLOCKING = {
  'a deny that reads the object': policy(),
  'a deny that reads the old object': policy({ validate: deny([is('{{ request.oldObject.spec.x }}', 'Equals', 'x')]) }),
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
    exclude: { any: [{ subjects: [{ kind: 'ServiceAccount', name: 'flux', namespace: 'flux-system' }] }] },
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
  'a deny of a field that is at most its old value': policy(againstOld('LessThanOrEquals')),
  'an assertion on the object': policy(assert({ object: { spec: { '(replicas <= `3`)': true } } })),
  'an assertion that is an expression on the object': policy(assert({ '(object.spec.replicas <= `3`)': true })),
  'an assertion that tests the operation itself': policy(
    assert({ "(operation == 'DELETE' || object.spec.replicas <= `3`)": true }),
  ),
  'a variable that counts a filtered list': policy(
    patternOf({ jmesPath: "length(request.object.spec.containers[?name == 'x'])" }),
  ),
  'an assertion on the old object': policy(assert({ oldObject: { spec: { replicas: 3 } } })),
  'a pattern with a variable that fails': policy(patternOf({ jmesPath: 'request.object.spec.x' })),
  'anyPattern with a variable of a variable that fails': policy({
    context: [...FAILING, { name: 'upper', variable: { jmesPath: 'to_upper(found)' } }],
    validate: { anyPattern: [{ spec: { x: '{{ upper }}' } }] },
  }),
  'a pattern behind a precondition that fails': policy({
    context: FAILING,
    preconditions: { all: [is('{{ found }}', 'Equals', 'x')] },
    validate: PATTERN,
  }),
  'a guard that comes after a variable that fails': policy({
    context: FAILING,
    preconditions: { all: [is('{{ found }}', 'Equals', 'x'), notDelete()] },
    validate: PATTERN,
  }),
  'a variable whose only default is for another part': policy(
    patternOf({ jmesPath: "join('-', [request.object.spec.y || 'y', to_upper(request.object.spec.x)])" }),
  ),
  'a loop over the keys of the object': policy(loop('keys(request.object.metadata.labels)')),
  'a loop over the items of the object': policy(loop("items(request.object.metadata.labels, 'name', 'value')")),
  'a loop over keys through a pipe': policy(loop('request.object.metadata.labels | keys(@)')),
  'a loop over a variable that fails': policy({ context: FAILING, ...loop('found') }),
  'CEL that lets only CREATE through': policy(cel(`request.operation == "CREATE" || ${CAPPED}`)),
  'CEL that chooses by another operation': policy(cel(`request.operation == 'CREATE' ? true : ${CAPPED}`)),
  'CEL whose guard is the wrong way round': policy(cel(`request.operation != 'DELETE' || ${CAPPED}`)),
  'CEL whose guard is joined with and': policy(cel(`object != null && ${CAPPED}`)),
  'CEL that guards one expression of two': policy(cel(`object == null || ${CAPPED}`, CAPPED)),
  'CEL that tests the old object for null': policy(cel(`oldObject == null || ${CAPPED}`)),
  'CEL that asks whether the object has a field': policy(cel('!has(object.spec.paused)')),
  'CEL with optional fields': policy(cel("object.?spec.?x.orValue('') == 'y'")),
  'CEL on the old object': policy(cel('oldObject.spec.replicas <= 3')),
  'CEL through a variable': policy(celWith('object.spec.replicas', 'variables.found <= 3')),
  'CEL behind a precondition against CREATE': policy(celBehind("request.operation != 'CREATE'")),
  'a CEL precondition that reads the object': policy(celBehind(CAPPED, 'true')),
  'CEL with a guard in a comment': policy(cel(`// object == null ||\n${CAPPED}`)),
  'a webhook condition against CREATE': policy(
    {},
    { webhookConfiguration: { matchConditions: [{ name: 'if', expression: "request.operation != 'CREATE'" }] } },
  ),
  'a policy in a List': `apiVersion: v1\nkind: List\nitems:\n-\n${policy().replace(/^/gm, '  ')}`,
}

export const PASSING = {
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
    { webhookConfiguration: { matchConditions: [{ name: 'if', expression: "request.operation != 'DELETE'" }] } },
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
    celPreconditions: [{ name: 'if', expression: 'object != null' }],
    ...cel('object.spec.replicas <= 3'),
  }),
  'a deny of a field that is less than its old value': policy(againstOld('LessThan')),
  'a deny of a field that is greater than its old value': policy(againstOld('GreaterThan')),
  'an assertion behind a guard': policy({ preconditions: { all: [notDelete()] }, ...assert({ object: { a: 1 } }) }),
  'an assertion that something is not so': policy(assert({ '(object.spec.replicas == `5`)': false })),
  'an assertion that something differs': policy(assert({ '(object.spec.replicas != `5`)': true })),
  'CEL that first asks for a top-level field': policy(cel(`!has(object.spec) || ${CAPPED}`)),
  'CEL whose default passes': policy(
    cel("object.?spec.?x.orValue('') != 'x'", 'object.?spec.containers.orValue([]).all(c, false)'),
  ),
  'a deny of a longer duration than before': policy(againstOld('DurationGreaterThan')),
  'a deny on a variable with a default': policy({
    context: variable({ jmesPath: 'request.object.spec.x', default: 'y' }),
    validate: denyFound,
  }),
  'a loop over several lists of the bare object': policy(loop('request.object.spec.[initContainers, containers][]')),
  'a loop over the bare object as a list': policy(loop('to_array(request.object.spec.containers)')),
  'an assertion on the requester': policy(assert({ "(admissionInfo.userInfo.username == 'ana')": false })),
  'a pattern with a variable that has a default': policy(
    patternOf({ jmesPath: 'request.object.spec.x', default: 'x' }),
  ),
  'a pattern with a variable that has an alternative': policy(patternOf({ jmesPath: "request.object.spec.x || 'x'" })),
  'a pattern with a variable in braces': policy(patternOf({ value: '{{ request.object.spec.x }}' })),
  'a pattern with a path that has the object in braces': policy(
    patternOf({ jmesPath: "to_upper('{{ request.object.spec.x }}')" }),
  ),
  'a pattern with a variable that compares': policy(patternOf({ jmesPath: "request.object.spec.x == 'x'" })),
  'a pattern that has the name of a failing variable as text': policy({
    context: FAILING,
    validate: { message: '{{ found }}', pattern: { found: 'found', spec: { x: '{{ request.object.spec.found }}' } } },
  }),
  'a guard that comes before a variable that fails': policy({
    context: FAILING,
    preconditions: { all: [notDelete(), is('{{ found }}', 'Equals', 'x')] },
    validate: PATTERN,
  }),
  'a variable that fails, where failures are ignored': policy(patternOf({ jmesPath: 'request.object.spec.x' }), {
    failurePolicy: 'Ignore',
  }),
  'a loop over keys with a default': policy(loop('keys(request.object.metadata.labels || `{}`)')),
  'a loop that filters the bare object with a function': policy(
    loop("request.object.spec.containers[?contains(name, 'x')]"),
  ),
  'CEL that lets all but UPDATE through': policy(cel(`request.operation != 'UPDATE' || ${CAPPED}`)),
  'CEL with its guard last': policy(cel(`(${CAPPED}) || 'DELETE' == request.operation`)),
  'CEL with a list of writes': policy(cel(`!(request.operation in ['CREATE', 'UPDATE']) || ${CAPPED}`)),
  'CEL that chooses by operation': policy(cel(`request.operation == 'DELETE' ? true : ${CAPPED}`)),
  'CEL with a guard in a variable': policy(celWith("request.operation == 'DELETE'", `variables.found || ${CAPPED}`)),
  'CEL with a variable that its guard spares': policy(
    celWith('object.spec.replicas', 'object == null || variables.found <= 3'),
  ),
  'CEL with a guard that is too elaborate': policy(cel(`request.operation.startsWith('DEL') || ${CAPPED}`)),
  'CEL behind a precondition for UPDATE': policy(celBehind("request.operation == 'UPDATE'")),
  'CEL that has the object in a string': policy(cel("request.name != 'object.spec'")),
  'CEL that names DELETE to judge the old object': policy(
    cel("request.operation != 'DELETE' || oldObject.spec.replicas == 0"),
  ),
  'CEL that takes whichever object there is': policy(
    celWith('object != null ? object : oldObject', 'variables.found.spec.replicas <= 3'),
  ),
  'a Policy of another group': policy({}, {}, 'iam.acme.test/v1', 'Policy'),
  'a patch of a policy': policy({ match: undefined }),
  'rules that are no list': policy({}, { rules: 'none' }),
}
