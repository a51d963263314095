/** What comes of rendering a release. */

import type { ObjectRef } from '../../../findings.ts'
import type { Place } from '../../../locate/place.ts'
import type { Path } from '../../../repo/values.ts'
import type { BuiltObject } from '../output.ts'

export type Field = { object: ObjectRef; field: Path }

/** Every map is by inventory id. */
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
  /** Why that is so of every object, those that were not rendered included. */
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
  /** The chart would render if the cluster served more APIs, which the same change may add. */
  dependsOnApis?: true
  /** The best comes first. */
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
export const gistOf = ({ message }: RenderFailure): string =>
  message
    .replace(/:\d+|line \d+/g, '')
    .split('\n')
    .sort()
    .join('\n')

export interface UnreadValue {
  path: Path
  /** The release or the ConfigMap that sets it, and for a value that the chart stops reading, the chart's version. */
  places: Place[]
  /** The chart read it on the base. */
  dropped: boolean
  nearest?: Path
}

/** Ends the work on one release, from any depth. */
export class Obstacle extends Error {
  readonly result: NoRender

  constructor(result: NoRender) {
    super('failure' in result ? result.failure.message : result.skipped)
    this.result = result
  }
}

export const skipped = (reason: string) => new Obstacle({ skipped: reason })

export const failed = (message: string, ...places: Place[]) =>
  new Obstacle({ failure: { code: 'render-failed', cause: 'helm-render-error', message, places } })

export const missing = (message: string, cause: RenderFailure['cause'] = 'source-not-found', ...places: Place[]) =>
  new Obstacle({ failure: { code: 'chart-missing', cause, message, places } })

/** For `catch`: any error but an obstacle is thrown on. */
export function resultOf(error: unknown): NoRender {
  if (error instanceof Obstacle) return error.result
  throw error
}
