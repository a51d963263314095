/** What a finding is about, as plain data. A check lists places, and the finder turns them into a line. */
import type { Finding, ObjectRef } from '../findings.ts'
import type { Path } from '../repo/values.ts'

/** What is at fault within an object. With none of this, it is whatever the commit changed in the object. */
export interface Hint {
  /** A whole path, as keys or as the API server writes it (`.spec.ports[0]`), or its end (`limits.memory`). */
  field?: Path | string
  container?: string
  /** The container's image. */
  image?: string
  /** The value at fault, such as the name of a missing Secret. */
  text?: string
  /** The error, which may name the field, a value or a chart's template. */
  error?: string
}

/** A `layer` is the id of a Kustomization. */
export type Place =
  | ({ object: ObjectRef } & Hint)
  /** An admission policy, as `name` or `namespace/name`. */
  | { policy: string }
  | { removed: ObjectRef; layer: string }
  | { variable: string; layer: string }
  | { buildError: string; layer: string }

/** A finding with the places where it could be annotated, best first. */
export type PlacedFinding = Finding & { places?: Place[] }
