export type { Rollout } from '../outcome.ts'
