import type { Progress } from './findings.ts'
import type { Settings, Workflow } from './settings/settings.ts'

/** What every check is given. */
export interface RunContext {
  settings: Settings
  workflow: Workflow
  progress: Progress
  /** Aborts with the reason `timeout` when the run's time is up, or with the name of a process signal. */
  signal: AbortSignal
  /** Aborts on a process signal alone. */
  interrupt: AbortSignal
}
