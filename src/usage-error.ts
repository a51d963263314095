import type { Code } from './codes.ts'
import type { Finding, Location } from './findings.ts'

/** Bad input. It becomes one error of class `usage`, never a stack trace. */
export class UsageError extends Error {
  readonly finding: Finding

  constructor(code: Code, message: string, advice: string, location?: Location) {
    super(message)
    const title = message.replace(/\.( .*)?$/s, '')
    this.finding = { check: 'run', code, severity: 'error', class: 'usage', title, message, advice, location }
  }
}
