import { testRetired } from '../checks/retired/suite.js'

testRetired({ real: true })
