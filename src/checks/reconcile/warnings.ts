/** Words the `reconcile` warnings for objects that are done, but not in the way that the author may think. */

import type { DeployOptions } from '../../deploy/options.ts'
import type { DeployOutcome } from '../../deploy/outcome.ts'
import type { LayerWarning } from '../../deploy/state/standing.ts'
import { FLUX_GROUPS, refOfId } from '../../flux/objects.ts'
import { ruleToAdd } from '../../kube/permission.ts'
import { groupBy } from '../../lists.ts'
import type { PlacedFinding } from '../../locate/place.ts'
import { someOf } from '../../words.ts'
import { resumeAdvice } from './layer.ts'

/** One warning for all the objects that have the same warning. */
export function warningFindings({ standings, options }: DeployOutcome): PlacedFinding[] {
  const all = [...standings].flatMap(([id, { warnings = [] }]) => warnings.map((warning) => ({ id, warning })))
  return groupBy(all, ({ warning }) => JSON.stringify(warning)).map((group) => {
    const [{ id, warning }] = group
    const object = refOfId(id)
    const ids = group.map((it) => it.id)
    const text = wording(warning, someOf(ids, 5), id, options)
    return { check: 'reconcile', code: warning.code, severity: 'warning', object, places: [{ object }], ...text }
  })
}

function wording(warning: LayerWarning, who: string, first: string, options: DeployOptions) {
  switch (warning.code) {
    case 'release-suspended':
      return {
        title: `Suspended, and not judged: ${who}`,
        message: `Flux is not reconciling ${who}. This deploy was not seen to change its spec, values or chart.`,
        advice: resumeAdvice(first, options),
      }
    case 'chart-not-released':
      return {
        title: `The chart ${warning.path} was changed, but not released`,
        message: `This change edits ${someOf(warning.files, 3)}, but the chart ${warning.path} still has the version ${warning.version}, so Flux has not packaged it again. ${who} runs without the edit.`,
        advice: 'Raise `version` in its Chart.yaml, or set `reconcileStrategy: Revision` in the chart spec.',
      }
    case 'chart-unchecked':
      return {
        title: `Edits to the chart ${warning.path} were not checked`,
        message: `Neither git nor GitHub could list this change's files. If it edits the chart ${warning.path} without a new version, ${who} runs without the edit.`,
        advice: 'Give `github-token` the permission `contents: read`, or check out with `fetch-depth: 0`.',
      }
    case 'resourceset-unread':
      return {
        title: 'ResourceSets could not be read',
        message: `The gate may not read ${who}, so it may have missed a layer that the Flux Operator was slow to create or change.`,
        advice: ruleToAdd({ verb: 'list', resource: `resourcesets.${FLUX_GROUPS.ResourceSet}` }),
      }
  }
}
