import { testRetired } from './suite.js'

testRetired({ real: false })
