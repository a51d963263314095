/** What comes of rendering a release. */

import type { ObjectRef } from '../../../findings.ts'
import type { Place } from '../../../locate/place.ts'
import type { Path } from '../../../repo/values.ts'
import type { BuiltObject } from '../output.ts'

export type Field = { object: ObjectRef; field: Path }

/** Every map is keyed by inventory id. */
export interface Rendered {
  objects: Map<string, BuiltObject>
  hooks: Map<string, BuiltObject>
  /** The chart's `crds/` folders, which are no part of the release. */
  crds: Map<string, BuiltObject>
  chart: { name: string; version: string }
  /** Fields that two renders of the same input disagree on, or that come from a Secret or from `lookup`. */
  unstable: Map<string, Path[]>
  /** Objects whose content or presence may be different in the cluster, each with the reason. */
  dependsOnUnknown: Map<string, string>
  /** Why the whole render may be different in the cluster, where it may also have more objects. */
  allDependOnUnknown?: string
  /** Why the values were not checked against the chart's schema. */
  unchecked?: string
}

export interface RenderFailure {
  code: 'chart-missing' | 'render-failed'
  /** It may quote Helm or the chart, so it is shown as evidence. */
  message: string
  /** A name from the table of failure causes. */
  cause: 'source-not-found' | 'missing-path' | 'helm-render-error'
  /** The message is our own sentence, which quotes no value. */
  isOurs?: true
  /** The chart would render if the cluster served more APIs, which the same change may add. */
  dependsOnApis?: true
  /** Where the line at fault may be, likeliest first. */
  places: Place[]
}

/** `skipped` is a clause that says why the release was not rendered. */
export type NoRender = { failure: RenderFailure } | { skipped: string; helmMissing?: true }
export type RenderResult = Rendered | NoRender

export const isRendered = (result?: RenderResult): result is Rendered => result !== undefined && 'objects' in result

export function markUnstable({ unstable }: Rendered, id: string, paths: Path[]): void {
  if (paths.length > 0) unstable.set(id, [...(unstable.get(id) ?? []), ...paths])
}

/** A failure's message without what shifts when a chart is edited, or from one run to the next. */
export const stableMessageOf = ({ message }: RenderFailure): string =>
  message
    .replace(/:\d+|line \d+/g, '')
    .split('\n')
    .sort()
    .join('\n')

export interface UnreadValue {
  path: Path
  /** The release or the ConfigMap that sets it, and for a value that the chart stops reading, the chart's version. */
  places: Place[]
  /** The base's chart read this value, and the new chart does not. */
  dropped: boolean
  nearest?: Path
}

/** Any step throws this to end the work on one release. `resultOf` turns it into that release's result. */
export class NoRenderError extends Error {
  readonly result: NoRender

  constructor(result: NoRender) {
    super('failure' in result ? result.failure.message : result.skipped)
    this.result = result
  }
}

export const skipped = (reason: string) => new NoRenderError({ skipped: reason })

export const failed = (message: string, ...places: Place[]) =>
  new NoRenderError({ failure: { code: 'render-failed', cause: 'helm-render-error', message, places } })

export const wrongValues = (message: string, ...places: Place[]) =>
  new NoRenderError({ failure: { code: 'render-failed', cause: 'helm-render-error', message, places, isOurs: true } })

export const missing = (message: string, cause: RenderFailure['cause'] = 'source-not-found', ...places: Place[]) =>
  new NoRenderError({ failure: { code: 'chart-missing', cause, message, places } })

/** A `catch` handler that gives the result of a NoRenderError, and rethrows any other error. */
export function resultOf(error: unknown): NoRender {
  if (error instanceof NoRenderError) return error.result
  throw error
}
