import type { Finding, ObjectRef } from '../findings.ts'

/** Something that may have a manifest in the repository: an object, or an admission policy known by name alone. */
export type Place = { object: ObjectRef } | { policy: string }

/** A finding from the cluster, with the places where it could be annotated, best first. */
export type PlacedFinding = Finding & { places?: Place[] }
