/** Reads Helm's list of the values that break a schema, in the wording of Helm 3.18 and before, or of later ones. */
import type { Path } from '../../../repo/values.ts'

export interface SchemaError {
  /** The path starts at the root of the chart or subchart whose schema is broken. */
  path: Path
  text: string
  /** The keys that the error says are not allowed. */
  extra: string[]
  /** The errors that make it up, such as those of each branch of an `anyOf`. */
  parts: SchemaError[]
}

const LINE = /^( *)- (?:at '(.*?)': |(\S+): )(.*)/gm

export function schemaErrorsIn(message: string): SchemaError[] {
  if (!message.startsWith("values don't meet the specifications")) return []
  const errors: SchemaError[] = []
  const levels = [errors]
  for (const [, indent = '', pointer, dotted = '', text = ''] of message.matchAll(LINE)) {
    const steps = pointer?.split('/').map((it) => it.replaceAll('~1', '/').replaceAll('~0', '~'))
    const path = (steps ?? dotted.replace('(root)', '').split('.')).filter(Boolean)
    const [, names] = /^additional propert(?:y|ies) (.*?)(?: is)? not allowed/i.exec(text) ?? []
    const error = { path, text, extra: names?.replaceAll("'", '').split(', ') ?? [], parts: [] }
    levels[indent.length / 2]?.push(error)
    levels[indent.length / 2 + 1] = error.parts
  }
  return errors
}

/** Whether an error holds whatever the unknown values are. `isCertain` says so of an error that has no parts. */
export function holdsForCertain(error: SchemaError, isCertain: (error: SchemaError) => boolean): boolean {
  if (error.parts.length === 0) return isCertain(error)
  const parts = error.parts.map((it) => holdsForCertain(it, isCertain))
  return /anyOf|oneOf/.test(error.text) ? parts.every(Boolean) : parts.includes(true)
}

/** The values that the errors name. */
export const pathsIn = (errors: SchemaError[]): Path[] =>
  errors.flatMap(({ path, extra, parts }) => [...pathsIn(parts), ...extra.map((key) => [...path, key]), path])
