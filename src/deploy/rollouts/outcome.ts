export type { RolloutsOutcome } from '../outcome.ts'
