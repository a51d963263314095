import type { DeployOptions } from '../options.ts'
import type { LookupResult } from './lookups.ts'
import type { FluxObjects } from './objects.ts'
import type { Target } from './target.ts'

/** What has been seen of a deploy. The engine alone changes it. */
export interface DeployState {
  options: DeployOptions
  objects: FluxObjects
  lookups: Map<string, LookupResult>
  target?: Target
}
