import { expect, test } from 'vitest'
import { kubeconfig, lookUp, outcome, serve } from '../../kube/support.js'

const GOOD = '- apiVersion: v1\n  kind: ConfigMap\n  namespace: default\n  name: old\n'
const second = (from, to) => GOOD + GOOD.replace(from, to)

test.each([
  ['broken YAML', `${GOOD}- kind: a: b\n`, 5, 'not valid YAML'],
  ['a mapping at the top', `# retired\nretired:\n${GOOD}`, 2, 'not a YAML list'],
  ['an entry that is text', `${GOOD}- ConfigMap/default/old\n`, 5, 'not a mapping'],
  ['an empty entry', `${GOOD}-\n${GOOD}`, 5, 'not a mapping'],
  ['a missing name', second('  name: old\n', ''), 5, 'has no name'],
  ['a misspelt key', second('namespace', 'namepsace'), 7, '"namepsace"'],
  ['a forgotten dash', second('- ', '  '), 5, 'dash may be missing'],
  ['a wildcard', second('old', 'old-*'), 8, 'no wildcard'],
  ['a path as the name', second('old', '../secrets/key'), 8, 'exact name'],
  ['a dot as the name', second('old', '.'), 8, 'exact name'],
  ['a list of names', second('old', '[a, b]'), 8, 'exact name'],
  ['a placeholder', second('default', '$NAMESPACE'), 7, 'one namespace'],
  ['a resource as the kind', second('ConfigMap', 'configmaps'), 6, 'such as ConfigMap'],
  ['a group with no version', second('v1', 'apps'), 5, 'group/version'],
])('%s is an error at its line, and needs no cluster', async (_, entries, line, problem) => {
  const run = await lookUp({ entries })
  expect(outcome(run)).toEqual(['usage', 'retired-list-invalid'])
  expect(run.errors).toMatchObject([{ file: 'retired.yaml', line, message: expect.stringContaining(problem) }])
})

test('a list that does not exist is an error', async () => {
  expect(outcome(await lookUp({ inputs: { retired: 'absent.yaml' } }))).toEqual(['usage', 'path-missing'])
})

test.each(['', '[]', '# Nothing yet\n', '---\n'])('the list %j passes quietly', async (entries) => {
  const config = kubeconfig({ server: (await serve()).url })
  expect(outcome(await lookUp({ config, entries }))).toEqual(['none'])
})

test.each([
  ['JSON', '[{"apiVersion":"v1","kind":"ConfigMap","namespace":"default","name":"old"}]', ['old']],
  ['names that look like other types', second('old', '007') + GOOD.replace('old', 'no'), ['007', 'no', 'old']],
  ['several documents', `${GOOD}---\n${GOOD.replace('old', 'older')}`, ['old', 'older']],
  [
    'merge keys',
    '- &a {apiVersion: v1, kind: ConfigMap, namespace: default, name: a}\n- {<<: *a, name: b}',
    ['a', 'b'],
  ],
])('it reads %s', async (_, entries, names) => {
  const server = await serve()
  expect(outcome(await lookUp({ config: kubeconfig({ server: server.url }), entries }))).toEqual(['none'])
  expect(server.requests.map(({ url }) => url.split('/').at(-1)).sort()).toEqual(names)
})
