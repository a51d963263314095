/** A refusal is annotated on the line that the change edits. */
import { badPatch, badRelease } from '../scenarios/lines.js'
import { finding, red } from '../support/rehearsal/expectations.js'
import { configMap, deployment } from '../support/stage/manifests.js'
import { EITHER_WAY, FROM_VARS, family, variable, variables } from './common.js'

export default [
  {
    name: "a bad value in an overlay's patch is red on the patch",
    needs: 'controllers',
    history: EITHER_WAY,
    arrange: badPatch,
    expect: red(finding('apply-refused').on('apps/scale.yaml', 'replicas: -1')),
  },
  {
    name: "a bad value in another layer's variables is red on the variable",
    needs: 'controllers',
    async arrange(s) {
      const apps = [configMap('web'), deployment('web', '1', { replicas: variable('COUNT') })]
      await family(s, { apps, infra: [variables({ COUNT: '1' })], spec: { ...FROM_VARS, dependsOn: ['infra'] } })
      await s.push({ infra: [variables({ COUNT: '-1' })] })
    },
    expect: red(finding('apply-refused').on('infra/configmap-vars.yaml', 'COUNT:')),
  },
  {
    name: 'a release whose object is refused is red on its changed value',
    arrange: badRelease({ values: { size: 1, message: 'bad' } }),
    expect: red(finding('apply-refused').on('apps/helmrelease-web.yaml', 'message: bad')),
  },
  {
    name: 'a release whose object is refused is red on its changed version',
    arrange: badRelease({ version: '2.0.0' }),
    expect: red(finding('apply-refused').on('apps/helmrelease-web.yaml', 'version: 2.0.0')),
  },
]
