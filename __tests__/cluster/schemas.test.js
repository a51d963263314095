/** A type that `render` asks for, and the API server does not, would be a false red. */
import { afterAll, beforeAll, expect, test } from 'vitest'
import { isBuiltIn, seemsNamespaced } from '../../src/rehearsal/kinds.ts'
import { builtInSchemaOf } from '../../src/rehearsal/try/built-in-schemas.ts'
import { startCluster } from '../support/cluster/index.js'

let cluster
/** The path of each API group's version, such as `apis/apps/v1`. */
let versions
beforeAll(async () => {
  cluster = await startCluster({ real: true, flux: false })
  // The server does not say that its index is JSON.
  const { paths } = JSON.parse((await cluster.client.request('GET', '/openapi/v3')).message)
  versions = Object.keys(paths).filter((it) => /^apis?\/(.*\/)?v\d/.test(it))
})
afterAll(() => cluster?.stop())

/** Gives `[path, our type, the server's]` for each field whose type we check. */
function typesAt(path, ours, served, schemas) {
  if (!ours?.type || !served) return []
  const reference = served.$ref ?? served.allOf?.[0].$ref
  if (reference) return typesAt(path, ours, schemas[reference.split('/').at(-1)], schemas)
  const inner = [
    ['[]', ours.items, served.items],
    ['.*', ours.additionalProperties, served.additionalProperties],
    ...Object.entries(ours.properties ?? {}).map(([name, each]) => [`.${name}`, each, served.properties?.[name]]),
  ]
  return [
    [path, ours.type, served.type === 'integer' ? 'number' : served.type],
    ...inner.flatMap(([step, each, its]) => typesAt(path + step, each, its, schemas)),
  ]
}

test("every type that render asks of Kubernetes' own kinds is the API server's", async () => {
  const types = []
  for (const path of versions) {
    const { schemas } = (await cluster.client.request('GET', `/openapi/v3/${path}`)).components
    for (const served of Object.values(schemas)) {
      const [type] = served['x-kubernetes-group-version-kind'] ?? []
      if (type && isBuiltIn(type) && !type.kind.endsWith('List'))
        types.push(...typesAt(type.kind, builtInSchemaOf(type), served, schemas))
    }
  }
  expect(types).toContainEqual(['Deployment.spec.template.spec.containers[].env[].value', 'string', 'string'])
  expect(types.filter(([, ours, served]) => ours !== served)).toEqual([])
})

test('render asks for a namespace just where the API server does', async () => {
  const lists = await Promise.all(versions.map((path) => cluster.client.request('GET', `/${path}`)))
  const stored = lists.flatMap(({ resources }) => resources).filter(({ verbs }) => verbs.includes('list'))
  expect(stored.map(({ kind }) => kind)).toContain('Deployment')
  expect(stored.filter((it) => seemsNamespaced(it) !== it.namespaced).map(({ kind }) => kind)).toEqual([])
})
