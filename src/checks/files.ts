import { posix } from 'node:path'
import type { RunContext } from '../context.ts'
import type { Finding, Results } from '../findings.ts'
import { pacer } from '../repo/pace.ts'
import { isKustomizationFile, isYamlFile, listTree } from '../repo/tree.ts'
import type { Settings } from '../settings/settings.ts'
import { UsageError } from '../usage-error.ts'
import { findMarkers, type Marker } from './gates/markers.ts'

const MANIFEST_CHECKS = ['labels', 'delete-policies', 'unreferenced']

/** Runs the chosen file checks in one pass over the tree. */
export async function runFileChecks(context: RunContext): Promise<Results> {
  const { settings, workflow, signal } = context
  const pace = pacer(signal)
  const tree = await listTree(workflow.workspace, settings, pace)
  if (!tree.files.some(isYamlFile)) throw tree.problems[0] ?? noYaml(context)

  const judgesGates = settings.checks.includes('gates')
  // Gates alone need neither the YAML parser nor any file but the kustomizations.
  const manifests = settings.checks.some((check) => MANIFEST_CHECKS.includes(check))
    ? (await import('./manifests.ts')).manifestChecks(context, tree, pace)
    : undefined
  const isWanted = manifests ? isYamlFile : isKustomizationFile
  const unfollowed = tree.unfollowed.filter(({ link, isFolder }) => isFolder || isWanted(link))
  const problems = [...tree.problems.map(({ finding }) => finding), ...unfollowed.map(({ link }) => linkSkipped(link))]
  const files = { read: 0, skipped: unfollowed.length }
  const markers = new Map<string, Marker[]>()
  const kustomized = new Set(tree.files.filter(isKustomizationFile).map(posix.dirname))

  for (const file of tree.files) {
    const names = tree.namesOf(file)
    if (!names.some(isWanted)) continue
    await pace()
    try {
      const text = tree.read(file)
      // A file that git-crypt has encrypted is not meant to be read.
      if (text.includes('\0') && !text.startsWith('\0GITCRYPT')) throw notText(file)
      if (judgesGates && names.some(isKustomizationFile)) {
        const isKustomized = (entry: string) => kustomized.has(posix.join(file, '..', entry))
        markers.set(file, findMarkers(text, settings.gateMarker, isKustomized))
      }
      const parsed = manifests ? await manifests.inspect(file, text) : true
      files[parsed ? 'read' : 'skipped']++
    } catch (error) {
      if (!(error instanceof UsageError)) throw error
      problems.push(error.finding)
      files.skipped++
    }
  }
  const gates = judgesGates ? await gateResults(markers, settings) : { findings: [] }
  return { ...gates, files, findings: [...gates.findings, ...((await manifests?.findings()) ?? []), ...problems] }
}

/** Most runs have no gate, and need not load date-fns. */
async function gateResults(markers: Map<string, Marker[]>, settings: Settings): Promise<Results> {
  if (settings.gateActive !== true && [...markers.values()].flat().length === 0) return { findings: [] }
  return (await import('./gates/index.ts')).judgeGates(markers, settings, Date.now())
}

function noYaml({ settings: { paths, excludePaths } }: RunContext): UsageError {
  return new UsageError(
    'no-yaml',
    `There is no YAML file in ${paths.map((path) => `"${path}"`).join(', ')}.`,
    `Check the repository out before this step (actions/checkout), and check \`path\`${excludePaths.length > 0 ? ' and `exclude-paths`' : ''}.`,
  )
}

function notText(file: string): UsageError {
  return new UsageError(
    'path-unreadable',
    `${file} has zero bytes in it, which YAML does not allow. It may be UTF-16 with no byte order mark.`,
    'Save it as UTF-8, or skip it with `exclude-paths`.',
    { file, line: 1 },
  )
}

function linkSkipped(link: string): Finding {
  return {
    check: 'run',
    code: 'symlink-skipped',
    severity: 'notice',
    title: 'A symlink was not followed',
    message: `The symlink ${link} leads out of the workspace or nowhere, so it was skipped.`,
    advice: 'Replace it with what it points to, or list it in `exclude-paths`.',
  }
}
