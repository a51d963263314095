/** Finds and merges kubeconfigs. client-node would fall back to another cluster, and let the last file win. */
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { KubeConfig } from '@kubernetes/client-node/dist/config.js'
import { textOfFile } from '../repo/text.ts'
import { at, isMapping, isTrue, listOf, type Mapping, textOf } from '../repo/values.ts'
import { parseDocuments } from '../repo/yaml.ts'
import { UsageError } from '../usage-error.ts'
import { IN_CLUSTER, inClusterKubeconfig } from './kubeconfig-in-cluster.ts'

/** KubeConfig drops some fields that kubectl honours, so each cluster and user also keeps its entry as written. */
export type AsWritten<T> = T & { written: Mapping; folder: string }

const HOW_TO_PROVIDE = 'Write a kubeconfig in an earlier step, and give its path in `kubeconfig` or in KUBECONFIG.'
const ALTERNATIVES = `A runner inside the cluster can set \`kubeconfig: ${IN_CLUSTER}\`. \`checks: files, render\` needs no cluster.`

/** No caller may put a value from the file into `problem`, names and paths aside: any line can hold a credential. */
export const invalidKubeconfig = (problem: string): UsageError =>
  new UsageError(
    'kubeconfig-invalid',
    `${problem}.`,
    'Correct the kubeconfig. `kubectl cluster-info` should work with it.',
  )

/** As in kubectl, the first file to define a name or a current context wins. */
export function loadKubeconfig(input: string | undefined): KubeConfig {
  if (input?.toLowerCase() === IN_CLUSTER) return inClusterKubeconfig()
  const paths = pathsOf(input)
  const files = paths.map(load)
  const missing = paths.filter((_, index) => !files[index])
  if (missing.length === paths.length || (input && missing.length > 0)) {
    const message = `There is no kubeconfig at ${missing.join(' or ') || 'any path in KUBECONFIG'}.`
    throw new UsageError('kubeconfig-missing', message, `${HOW_TO_PROVIDE} ${ALTERNATIVES}`)
  }
  const merged = new KubeConfig()
  merged.loadFromOptions({
    clusters: files.flatMap((file) => file?.clusters ?? []),
    users: files.flatMap((file) => file?.users ?? []),
    contexts: files.flatMap((file) => file?.contexts ?? []),
    currentContext: files.find((file) => file?.currentContext)?.currentContext ?? '',
  })
  return merged
}

function pathsOf(input: string | undefined): string[] {
  const list = input || process.env.KUBECONFIG
  if (!list) return [join(homedir(), '.kube', 'config')]
  if (/[\r\n{]|:\s|^(?!\/)[A-Za-z\d+/=]{100,}$/.test(list)) {
    const message = `${input ? 'The input `kubeconfig`' : 'KUBECONFIG'} must be a path, but seems to hold the contents of a kubeconfig.`
    throw new UsageError('kubeconfig-missing', message, HOW_TO_PROVIDE)
  }
  // No shell expands the `~` of a path that comes from `with:` or `env:`.
  const paths = list.split(delimiter).map((path) => path.replace(/^~(?=[\\/])/, homedir))
  return [...new Set(paths.filter(Boolean))]
}

function load(path: string): KubeConfig | undefined {
  const document = parse(path)
  if (!document) return undefined
  const folder = dirname(resolve(path))
  const config = new KubeConfig()
  try {
    config.loadFromString(JSON.stringify(document), { onInvalidEntry: 'filter' })
    config.makePathsAbsolute(folder)
  } catch {
    throw invalidKubeconfig(`The kubeconfig ${path} has a list or a mapping where a path belongs`)
  }
  for (const section of ['cluster', 'user', 'context'] as const) {
    const written = new Map<unknown, unknown>()
    for (const item of listOf(document[`${section}s`])) {
      const name = textOf(at(item, 'name')) ?? ''
      if (written.has(name)) throw invalidKubeconfig(`The kubeconfig ${path} defines the ${section} "${name}" twice`)
      written.set(name, at(item, section))
    }
    for (const entry of config[`${section}s`]) Object.assign(entry, { written: written.get(entry.name) ?? {}, folder })
  }
  return config
}

/** Parsed here, because KubeConfig's errors quote the lines around a mistake, and it takes a name like 123 for a number. */
function parse(path: string): Mapping | undefined {
  let text: string
  try {
    text = textOfFile(path)
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    if (code === 'ENOENT') return undefined
    throw invalidKubeconfig(code ? `The kubeconfig ${path} cannot be read (${code})` : message.replace(/\.$/, ''))
  }
  const [document] = parseDocuments(path, text)
  if (!document) return {}
  if ('reason' in document) throw invalidKubeconfig(`The kubeconfig ${path} is not valid YAML at line ${document.line}`)
  if (!isMapping(document.value))
    throw invalidKubeconfig(`The kubeconfig ${path} is not a YAML mapping, so it may still be in base64`)
  const typed = (key: string, value: unknown) =>
    key === 'insecure-skip-tls-verify' ? isTrue(value) : (textOf(value) ?? value)
  return JSON.parse(JSON.stringify(document.value, typed))
}
