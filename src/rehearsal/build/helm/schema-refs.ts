/**
 * Helm follows the references of a values.schema.json to any file or host. So it is given a schema that has none: what
 * they name is fetched here, from the hosts that may be asked, and becomes part of the one document.
 */
import { isMapping, type Mapping } from '../../../repo/values.ts'
import { NoRenderError } from './result.ts'

const MAX_DOCUMENTS = 50
const ROOT = 'file:///values.schema.json'
const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef']
/** Helm has these built in, and would fetch any other. */
const DRAFT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/
const FETCHED = 'x-fetched'

interface Reference {
  holder: Mapping
  key: string
  url: URL
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** Gives the schema with all that it refers to, or undefined if some of that can't be fetched. */
export async function selfContained(
  text: string,
  download: (url: string) => Promise<Buffer>,
): Promise<string | undefined> {
  const root = parseJson(text)
  // Text that we can't parse might hide a reference, so Helm gets other invalid JSON to fail on.
  if (root === undefined) return text.trim() && '?'
  if (!isMapping(root)) return text
  /** Where each document and anchor lies in the result, as a JSON pointer. */
  const pointers = new Map<string, string>()
  const references: Reference[] = []
  const idKey = String(root.$schema).includes('draft-04') ? 'id' : '$id'
  let isUsable = true

  function visit(node: unknown, base: string, pointer: string): void {
    if (typeof node !== 'object' || node === null) return
    const holder = node as Mapping
    const resolve = (key: string) => {
      const value = holder[key]
      if (typeof value !== 'string') return undefined
      isUsable &&= URL.canParse(value, base)
      return isUsable ? new URL(value, base) : undefined
    }
    const id = resolve(idKey)
    if (id) {
      delete holder[idKey]
      const name = id.href.replace(/#$/, '')
      if (!pointers.has(name)) pointers.set(name, pointer)
      base = id.href.replace(/#.*/, '')
    }
    for (const anchor of [holder.$anchor, holder.$dynamicAnchor]) if (anchor) pointers.set(`${base}#${anchor}`, pointer)
    if (typeof holder.$schema === 'string') {
      isUsable &&= DRAFT.test(holder.$schema)
      if (pointer) delete holder.$schema
    }
    for (const key of REFERENCES) {
      const url = resolve(key)
      if (url) references.push({ holder, key, url })
    }
    for (const [key, child] of Object.entries(node)) {
      visit(child, base, `${pointer}/${encodeURIComponent(key.replaceAll('~', '~0').replaceAll('/', '~1'))}`)
    }
  }

  pointers.set(ROOT, '')
  visit(root, ROOT, '')
  const fetched: unknown[] = []
  // The list grows as documents arrive.
  for (const { holder, key, url } of references) {
    const address = url.href.replace(/#.*/, '')
    if (!pointers.has(address)) {
      if (!isUsable || !/^https?:$/.test(url.protocol) || fetched.length === MAX_DOCUMENTS) return undefined
      const body = await download(address).catch((error) =>
        error instanceof NoRenderError ? '' : Promise.reject(error),
      )
      const document = parseJson(String(body))
      if (document === undefined) return undefined
      const pointer = `/${FETCHED}/${fetched.push(document) - 1}`
      pointers.set(address, pointer)
      visit(document, address, pointer)
    }
    const target = /^(#\/|$)/.test(url.hash) ? pointers.get(address) + url.hash.slice(1) : pointers.get(url.href)
    if (target === undefined) return undefined
    holder[key] = `#${target}`
  }
  return isUsable ? JSON.stringify(fetched.length > 0 ? { ...root, [FETCHED]: fetched } : root) : undefined
}
