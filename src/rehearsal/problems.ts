/** What the stages can find wrong, as plain data. checks/rehearse/ puts it into words. */
import type { Location, ObjectRef } from '../findings.ts'
import type { Classification } from '../flux/failure.ts'
import { isKind, refOfId } from '../flux/objects.ts'
import type { Hint, Place } from '../locate/place.ts'
import type { RenderFailure, UnreadValue } from './build/helm/result.ts'

export interface DeletionReason {
  /**
   * - `removed`: the change takes it out of Git.
   * - `upgraded`: the release's new chart or values no longer render it.
   * - `moved`: its old holder may delete it though another layer or release adopts it.
   * - `first-pass`: its layer may build the new commit before its new spec, variables or artifact have arrived.
   * - `recreated`: an immutable field changes under `force`.
   * - `scaled-down`: a StatefulSet with `whenScaled: Delete` loses pods.
   * - `reinstalled`: the release gets another name, namespace or chart.
   * - `unreadable-name`: an object whose name comes from a Secret is removed, and it may be this one.
   */
  how: 'removed' | 'upgraded' | 'moved' | 'first-pass' | 'recreated' | 'scaled-down' | 'reinstalled' | 'unreadable-name'
  /** What that happens to: the deleted object itself, or whatever holds it. */
  object: ObjectRef
}

/** With these reasons the object may also survive. */
export const isUncertain = ({ how }: DeletionReason): boolean =>
  ['moved', 'first-pass', 'unreadable-name'].includes(how)

interface Common {
  /** Where to look for the line at fault, best first, unless the line is known already. */
  places: Place[]
  location?: Location
  /** Id of the Kustomization. */
  layer: string
  /** It is so on the base too. */
  alreadyFailing?: boolean
  /** Though it is so on the base, it keeps something that the change alters from deploying. */
  blocksChange?: boolean
  /** It may not happen, or may not be the change's doing, so it is no error. */
  unproven?: boolean
}

type OfLayer =
  | { code: 'build-failed' | 'layer-not-built'; message: string; cause: Classification }
  | { code: 'variable-unset'; name: string }
  | { code: 'layer-failing'; message: string }
  | { code: 'layer-suspended' }
  | { code: 'dependency-circular'; cycle: string[] }
  | { code: 'prune-race'; how: 'moved' | 'first-pass' | 'helm'; holder: string; objects: ObjectRef[] }

type OfObject =
  | { code: 'apply-refused' | 'prune-refused'; applier: string; message: string; cause: Classification }
  | { code: 'api-warning'; message: string }
  | { code: 'immutable-field'; field: string; applier: string }
  | { code: 'labels-dropped'; field: 'labels' | 'annotations'; key: string }
  | { code: 'field-dropped'; fields: string[] }
  | { code: 'not-decrypted' }
  | { code: 'declared-twice'; appliers: string[] }
  | { code: 'data-loss'; reason: DeletionReason; holder: string; owner?: ObjectRef; contents: ObjectRef[] }
  | {
      code: 'reference-missing' | 'reference-denied'
      target: ObjectRef
      field: string
      fate: 'missing' | 'deleted' | 'not-in-git' | 'cross-namespace'
      supplier?: string
    }

type OfRender =
  | { code: RenderFailure['code']; failure: RenderFailure }
  | { code: 'value-unread'; value: UnreadValue }
  | { code: 'helm-missing' }

type OfRelease =
  | { code: 'release-name-taken'; rival: string }
  | { code: 'chart-not-released'; path: string }
  | { code: 'crds-not-upgraded'; crds: ObjectRef[] }

export type Problem = Common & (OfLayer | ({ object: ObjectRef } & (OfObject | OfRelease | OfRender)))

/** What the renderer itself reports. */
export type ChartProblem = Extract<Problem, OfRender>

/** An object's own manifest or, if a chart renders it, whatever the change does to its release. */
export function placesOf(object: ObjectRef, applier: string, hint: Hint = {}): Place[] {
  const { field: _field, container: _container, ...ofValues } = hint
  return [{ object, ...hint }, ...(isKind(applier, 'HelmRelease') ? [{ object: refOfId(applier), ...ofValues }] : [])]
}
