import { createBackend } from './support/stage/backend.js'
import { testScenarios } from './support/stage/suite.js'

testScenarios(createBackend())
