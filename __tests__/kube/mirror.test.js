import { testMirror } from './mirror-suite.js'

testMirror({ real: false })
