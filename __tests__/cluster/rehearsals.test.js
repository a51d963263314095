import { afterAll, test } from 'vitest'
import { REHEARSALS } from '../rehearsals/index.js'
import { playRehearsal } from '../support/rehearsal/index.js'
import { createBackend } from '../support/stage/backend.js'

const backend = createBackend({ real: true })
afterAll(() => backend.stop())

for (const row of REHEARSALS.filter(backend.suits))
  test.concurrent(row.title, () => playRehearsal(backend, row), 240_000)
