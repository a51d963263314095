/** Reads kustomization files and the settings of kustomize's built-in plugins, for every path that they name. */
import { oncePer } from '../../once.ts'
import { isMapping, listOf, type Mapping, textOf, Unquoted } from '../../repo/values.ts'
import { parseDocuments, type Unparsed } from '../../repo/yaml.ts'
import { readFile, type SourceFile } from './files.ts'

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization']

const BASE_FIELDS = ['resources', 'bases', 'components']
const PLUGIN_FIELDS = ['generators', 'transformers', 'validators']
const FILE_FIELDS = ['crds', 'configurations', 'patchesstrategicmerge']
/** These fields have the same shape as the settings of the plugins behind them. */
const SETTINGS_FIELDS = [
  'configmapgenerator',
  'secretgenerator',
  'patches',
  'patchesjson6902',
  'replacements',
  'openapi',
]
/** A kustomization with no other field changes nothing in its objects but names, labels and annotations. */
const METADATA_FIELDS = [
  ...['apiversion', 'kind', 'metadata', ...BASE_FIELDS],
  ...['namespace', 'nameprefix', 'namesuffix', 'commonlabels', 'commonannotations'],
]
/** Tags, anchors, merges, directives, escapes and rare line breaks: Go's parser may read them otherwise than ours. */
const AMBIGUOUS_YAML = /(^|[\s[{,:])[!&*?%]|<<|[\\\x85\u2028\u2029]/

/** What a kustomization file names. The paths are as typed, and count from its folder. */
export interface Kustomization {
  /** Manifests, folders and remote bases. */
  bases: string[]
  /** Files and folders that hold the settings of plugins. */
  plugins: string[]
  /** Every other file that it reads, such as patches and generators' inputs. */
  files: string[]
  changesOnlyMetadata: boolean
  /** The text to build in place of the file's own, so that kustomize sees no path that we did not. */
  rewritten?: string
}

export type PluginSettings = Pick<Kustomization, 'files' | 'rewritten'>

/** Go matches the names of fields in any case. */
const fieldName = (key: string): string => key.toUpperCase().toLowerCase()

const entriesAt = (value: unknown, fields: string[]): unknown[] =>
  Object.entries(isMapping(value) ? value : {}).flatMap(([key, it]) => (fields.includes(fieldName(key)) ? it : []))

const pathsAt = (value: unknown, fields: string[]): string[] =>
  entriesAt(value, fields).flatMap((it) => textOf(it) ?? [])

/** A generator's file may be given as `key=path`, and the settings of several plugins as a List. */
const filesInSettings = (settings: unknown): string[] => [
  ...pathsAt(settings, ['files']).map((entry) => entry.slice(entry.indexOf('=') + 1)),
  ...pathsAt(settings, ['env', 'envs', 'path', 'paths', 'targetfilepath']),
  ...[...listOf(settings), ...entriesAt(settings, ['replacements', 'items'])].flatMap(filesInSettings),
]

/** YAML that every parser reads alike: JSON, but for the scalars that were unquoted. */
function plainYaml(value: unknown): string {
  if (value instanceof Unquoted) return value.text
  if (Array.isArray(value)) return `[${value.map(plainYaml).join(', ')}]`
  if (isMapping(value)) return `{${Object.entries(value).map((pair) => pair.map(plainYaml).join(': '))}}`
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff]/g, escaped)
}

function parseSettings(name: string, text: string): PluginSettings | Unparsed {
  const values = []
  for (const document of parseDocuments(name, text)) {
    if ('reason' in document) return document
    values.push(document.value)
  }
  return { files: values.flatMap(filesInSettings), rewritten: values.map(plainYaml).join('\n---\n') }
}

function parseKustomization(name: string, text: string): Kustomization | Unparsed {
  // Kustomize reads the first document alone, even if that is empty.
  let documents = 0
  const [document] = parseDocuments(name, text, (source) => /^[ \t]*[^\s#]/m.test(source) && ++documents === 1)
  if (document && 'reason' in document) return document
  const value = document?.value ?? null
  const fields: Mapping = isMapping(value) ? value : {}
  const plugins: string[] = []
  const files = [...pathsAt(fields, FILE_FIELDS), ...entriesAt(fields, SETTINGS_FIELDS).flatMap(filesInSettings)]
  let isAmbiguous = AMBIGUOUS_YAML.test(text)

  for (const key of Object.keys(fields).filter((it) => PLUGIN_FIELDS.includes(fieldName(it)))) {
    const entries = listOf(fields[key])
    for (const [index, entry] of entries.entries()) {
      const path = textOf(entry) ?? ''
      const inline = /[{\n\r\x85\u2028\u2029]/.test(path) ? parseSettings(name, path) : undefined
      if (inline && 'reason' in inline) return { ...inline, line: document?.lineWithin([key, index], inline.line) ?? 1 }
      if (inline) {
        files.push(...inline.files)
        entries[index] = inline.rewritten
        isAmbiguous = true
      } else if (path) plugins.push(path)
    }
  }
  // Flux takes an unquoted `1.0` for the path `1`, and `yes` for `true`.
  const misread = entriesAt(fields, [...BASE_FIELDS, ...PLUGIN_FIELDS]).find(
    (entry) => entry instanceof Unquoted && !/^([1-9]\d{0,3}(\.\d?[1-9])?|\d{4}-.*)$/.test(entry.text),
  )
  if (misread) return { reason: `the path ${misread} must be quoted`, line: 1 }
  return {
    bases: pathsAt(fields, BASE_FIELDS),
    plugins,
    files,
    changesOnlyMetadata: Object.keys(fields).every((key) => METADATA_FIELDS.includes(fieldName(key))),
    rewritten: isAmbiguous ? plainYaml(value) : undefined,
  }
}

/** Many layers share a file, and the base shares most with the change. */
export const readKustomization = oncePer((file: SourceFile) => parseKustomization(file.name, readFile(file)))
export const readPluginSettings = oncePer((file: SourceFile) => parseSettings(file.name, readFile(file)))
