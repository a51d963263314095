/** What a token file, an OIDC provider and an exec plugin have in common. */
import type { User } from '@kubernetes/client-node'
import type { ServerClock } from './clock.ts'
import type { Limits } from './limits.ts'

/** Gives a fresh token or certificate, and when it expires in epoch milliseconds: NaN if never. */
export type Issuer = () => Promise<Pick<User, 'token' | 'certData' | 'keyData'> & { expiresAt: number }>

export interface IssuerOptions {
  clock: ServerClock
  limits: Limits
  signal: AbortSignal
}
