import type { RunContext } from '../context.ts'
import type { Finding, Results } from '../findings.ts'
import { pacer } from '../repo/pace.ts'
import { isKustomizationFile, isYamlFile, listTree } from '../repo/tree.ts'
import { UsageError } from '../usage-error.ts'
import { judgeGates } from './gates/index.ts'
import { findMarkers, type Marker } from './gates/markers.ts'

/** Runs the chosen file checks in one pass over the tree. */
export async function runFileChecks({ settings, workflow, signal }: RunContext): Promise<Results> {
  const pace = pacer(signal)
  const tree = await listTree(workflow.workspace, settings, pace)
  if (!tree.files.some(isYamlFile)) {
    throw new UsageError(
      'no-yaml',
      `There is no YAML file in ${settings.paths.join(', ')}.`,
      'Check the repository out before this step.',
    )
  }
  const findings: Finding[] = []
  const markers = new Map<string, Marker[]>()
  for (const file of tree.files.filter(isKustomizationFile)) {
    await pace()
    markers.set(file, findMarkers(tree.read(file), settings.gateMarker))
  }
  const gates = settings.checks.includes('gates') ? judgeGates(markers, settings, Date.now()) : { findings }
  return { ...gates, files: { read: markers.size, skipped: 0 } }
}
