import type { RunContext } from '../context.ts'
import type { Results } from '../findings.ts'

export async function runClusterChecks(_context: RunContext): Promise<Results> {
  throw new Error('the cluster checks are not built yet')
}
