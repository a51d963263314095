import { testMirror } from '../kube/mirror-suite.js'

testMirror({ real: true })
