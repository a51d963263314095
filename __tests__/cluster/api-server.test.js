import { testApiServer } from '../support/cluster/contract.js'

testApiServer({ real: true })
