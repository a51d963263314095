import { action } from './entry/action.ts'
import { exitAfter } from './entry/process.ts'

exitAfter(action)
