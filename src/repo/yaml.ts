import { FAILSAFE_SCHEMA, type LoadOptions, load, Type, YAMLException } from 'js-yaml'
import { tooLarge } from './text.ts'
import { type Path, Unquoted } from './values.ts'
import {
  aliasedValues,
  MAX_ALIASED_VALUES,
  MAX_DEPTH,
  MAX_DOCUMENTS,
  MAX_NODES,
  MAX_PARSED_MIB,
  tooComplex,
} from './yaml-limits.ts'
import { indexLines } from './yaml-lines.ts'

const LARGE_CRD = 10_000
const LITERAL_BLOCK = /\s\|[-+\d]{0,2}(?:\s+#|\s*$)/

export interface Document {
  value: unknown
  /** The line of the key or item at `path`, or of as much of the path as exists. */
  lineOf(path: Path): number
  /** The same for a line of the string at `path`, which only a literal block keeps apart. */
  lineWithin(path: Path, line: number): number
}

export interface Unparsed {
  reason: string
  line: number
}

// The forms that go-yaml, which Kubernetes and kustomize both use, resolves.
const INTEGER = /^[-+]?0(x[\da-f]{1,16}|o[0-7]{1,22}|b[01]{1,64})$/i
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i

function typeOf(text: string): Unquoted['type'] | undefined {
  if (/^[-+.\d]/.test(text)) {
    const digits = text.replaceAll('_', '')
    if (INTEGER.test(digits) || (DECIMAL.test(digits) && Number.isFinite(Number(digits)))) return 'number'
    return /^\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])$/.test(text) ? 'date' : undefined
  }
  if (text.length > 5) return undefined
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return 'boolean'
  return /^([yYnN]|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)$/.test(text) ? 'word' : undefined
}

const scalar = (tag: string, options: { resolve?(text: string): boolean; construct?(text: string): unknown }) =>
  new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar', ...options })

const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('null', { resolve: (text) => /^(~|null|Null|NULL)$/.test(text), construct: () => null }),
    scalar('merge', { resolve: (text) => text === '<<' }),
    scalar('unquoted', {
      resolve: (text) => typeOf(text) !== undefined,
      construct: (text) => new Unquoted(text, typeOf(text) as Unquoted['type']),
    }),
  ],
  // Any other tag, such as `!!binary` or `!Ref`, leaves its value as it is.
  explicit: (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
})

// `json` lets a repeated key pass: it is for other tools to refuse.
const options = { schema, json: true, maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_ALIASED_VALUES } as LoadOptions

/**
 * Parses a file a document at a time, so that the caller can pause in between and one template spoils no other
 * document. Only those that `wanted` accepts are parsed.
 */
export function* parseDocuments(
  file: string,
  text: string,
  wanted: (source: string) => boolean = () => true,
): Generator<Document | Unparsed> {
  let aliased = 0
  let parsed = 0
  let nodes = 0
  const listener = (event: string) => {
    if (event === 'open' && ++nodes > MAX_NODES) throw tooLarge(file, `it has over ${MAX_NODES} keys and values`)
  }
  for (const { source: whole, firstLine } of split(file, text)) {
    const source = withoutSchemas(whole)
    if (!wanted(source)) continue
    parsed += source.length
    if (parsed > MAX_PARSED_MIB * 2 ** 20) throw tooLarge(file, `it has over ${MAX_PARSED_MIB} MiB of YAML to parse`)
    let value: unknown
    try {
      value = load(source, { ...options, listener })
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error
      if (/maxDepth|maxTotalMergeKeys/.test(error.reason)) throw tooComplex(file, firstLine)
      // The parser ends some reasons with an alias or a tag, which may be a Secret's value that lacks its quotes.
      const reason = error.reason.replace(/(?:: | "| !<).*/s, '')
      yield { reason, line: firstLine + (error.mark?.line ?? 0) }
      continue
    }
    if (source.includes('&') && source.includes('*')) aliased += aliasedValues(value)
    if (aliased > MAX_ALIASED_VALUES) throw tooComplex(file, firstLine)
    if (value === undefined || value === null) continue
    let lineIn: Document['lineOf'] | undefined
    const lineOf = (path: Path) => {
      lineIn ??= indexLines(source, options)
      return firstLine + lineIn(path)
    }
    let lines: string[] | undefined
    const lineWithin = (path: Path, line: number) => {
      const start = lineOf(path)
      lines ??= source.split('\n')
      return LITERAL_BLOCK.test(lines[start - firstLine] ?? '') ? start + line : start
    }
    yield { value, lineOf, lineWithin }
  }
}

function split(file: string, stream: string): { source: string; firstLine: number }[] {
  // A directive stands before the marker of its document, and would be left at the end of the one before.
  const text = stream.includes('%YAML ') ? stream.replace(/^%YAML .*/gm, '') : stream
  const documents = []
  let start = 0
  let firstLine = 1
  for (const { index } of text.matchAll(/\n---(?=\s|$)/g)) {
    const source = text.slice(start, index + 1)
    if (documents.push({ source, firstLine }) >= MAX_DOCUMENTS)
      throw tooLarge(file, `it has over ${MAX_DOCUMENTS} documents`)
    firstLine += lineBreaksIn(source)
    start = index + 1
  }
  return [...documents, { source: text.slice(start), firstLine }]
}

function lineBreaksIn(text: string): number {
  let count = 0
  for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', end + 1)) count++
  return count
}

/** Blanks the `spec` of a large CRD. No check reads it, and it is most of the YAML in many repositories. */
function withoutSchemas(source: string): string {
  if (source.length < LARGE_CRD || !/^kind: CustomResourceDefinition$/m.test(source)) return source
  const start = source.indexOf('\nspec:\n')
  if (start < 0) return source
  const nextKey = /\n[^\s#]|$/g
  nextKey.lastIndex = start + 1
  const end = nextKey.exec(source)?.index
  return source.slice(0, start) + '\n'.repeat(lineBreaksIn(source.slice(start, end))) + source.slice(end)
}
