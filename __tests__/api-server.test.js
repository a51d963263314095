import { expect, test } from 'vitest'
import { testApiServer } from './support/cluster/contract.js'
import { findProgram } from './support/programs.js'

testApiServer({ real: false })

test('a missing program gives the command that installs it', () => {
  expect(() => findProgram('kube-apiserver', '')).toThrow(/micromamba create .* kubernetes-server/)
})
