/** A rehearsal quotes Flux and kustomize, and must repeat no value of a Secret. */
import { FROM_SECRET, keepsSecret, PIN, USES_PIN } from '../scenarios/secrets.js'
import { finding, red } from '../support/rehearsal/expectations.js'
import { configMap, deployment, secret } from '../support/stage/manifests.js'
import { family, text } from './common.js'

const pushing = (files) => async (s) => {
  await family(s)
  await s.push(files(s))
}

export default [
  {
    name: "another layer's failure is told without the Secret's value that it echoes",
    needs: 'controllers',
    async arrange(s) {
      await s.apply(secret('vars', { PIN }))
      await family(s, { spec: FROM_SECRET })
      const env = [{ name: 'PIN', value: USES_PIN }]
      await s.push({ apps: [configMap('web'), deployment('api', '1', { container: { env } })] })
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      await s.push({ infra: [configMap('base', 'changed')] })
    },
    expect: red(finding('apply-refused', 'value: expected string, got ***').already()),
  },
  {
    name: 'a value that reads as a YAML alias is withheld',
    arrange: pushing((s) => ({ 'apps/keys.yaml': text(s, secret('keys', { pin: 'X' })).replace('X', `*x${PIN}`) })),
    expect: red(finding('build-failed', 'unknown anchor ***').on('apps/keys.yaml', 'pin:')),
  },
  {
    name: 'a malformed secretGenerator is withheld',
    arrange: pushing(() => ({
      'apps/kustomization.yaml': `secretGenerator:\n  - name: keys\n    literals: [x${PIN}]\n`,
    })),
    expect: red(finding('build-failed', 'invalid literal source ***')),
  },
].map((row) => ({ ...row, verify: keepsSecret }))
