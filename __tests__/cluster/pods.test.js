import { createBackend } from '../support/stage/backend.js'
import { testWorkloads } from '../support/workloads/contract.js'

testWorkloads(createBackend({ real: true }))
