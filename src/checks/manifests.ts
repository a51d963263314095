/** The file checks that need parsed YAML. Each document is parsed once, shown to all of them, and dropped. */
import type { RunContext } from '../context.ts'
import type { Finding } from '../findings.ts'
import { manifestOf } from '../repo/manifest.ts'
import type { Pace } from '../repo/pace.ts'
import { isKustomizationFile, type Tree } from '../repo/tree.ts'
import { parseDocuments, type Unparsed } from '../repo/yaml.ts'
import { deletePoliciesCheck } from './delete-policies/index.ts'
import { checkLabels } from './labels/index.ts'
import { unreferencedCheck } from './unreferenced/index.ts'

const TEMPLATE_TAG = /\{\{|\{%|<%|\$\{|%\{|<<(?!:)|#@/
/** A tag where YAML expects a key or a value. Inside a string, as in a Kyverno policy, it excuses no syntax error. */
const BARE_TAG = new RegExp(String.raw`(?:^[ \t]*|[:-] +)(?!\$\{)(?:${TEMPLATE_TAG.source})|^[ \t]*\$\{`, 'm')

export function manifestChecks(context: RunContext, tree: Tree, pace: Pace) {
  const { checks } = context.settings
  const unreferenced = checks.includes('unreferenced') ? unreferencedCheck(context, tree, pace) : undefined
  const deletePolicies = checks.includes('delete-policies') ? deletePoliciesCheck() : undefined
  const found: Finding[][] = []

  /** Resolves to whether the whole file parsed. */
  async function inspect(file: string, text: string): Promise<boolean> {
    let failure: Unparsed | undefined
    for (const document of parseDocuments(file, text)) {
      if ('reason' in document) failure ??= document
      else {
        const manifest = manifestOf(file, document)
        if (checks.includes('labels')) found.push(checkLabels(manifest))
        deletePolicies?.note(manifest)
        unreferenced?.note(manifest)
      }
      await pace()
    }
    if (failure && isBrokenManifest(file, text, failure)) found.push([unparsed(file, failure)])
    return !failure
  }

  const findings = async () =>
    [...found, deletePolicies?.findings() ?? [], (await unreferenced?.findings()) ?? []].flat()
  return { inspect, findings }
}

/** Templates and YAML that is not Kubernetes are skipped without a word. */
function isBrokenManifest(file: string, text: string, { line }: Unparsed): boolean {
  const isKubernetes = isKustomizationFile(file) || (/^apiVersion:/m.test(text) && /^kind:/m.test(text))
  return isKubernetes && !BARE_TAG.test(text) && !TEMPLATE_TAG.test(text.split('\n', line).at(-1) ?? '')
}

function unparsed(file: string, { reason, line }: Unparsed): Finding {
  return {
    check: 'run',
    code: 'yaml-invalid',
    severity: 'warning',
    title: 'A manifest is not valid YAML',
    message: `${file} is not valid YAML (${reason.slice(0, 200)}), so the document at line ${line} was skipped.`,
    advice: 'Fix the syntax. If the file is a template, list it in `exclude-paths`.',
    location: { file, line },
  }
}
