/** `retired` beside `rehearse`: what the check would find after the deploy. It deletes nothing. */
import type { RunContext } from '../../context.ts'
import { type Finding, idOf } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import type { Cluster } from '../../kube/cluster.ts'
import type { Rehearsal } from '../../rehearsal/index.ts'
import { checkRetired } from './index.ts'
import type { RetiredEntry } from './list.ts'

export async function checkRetiredBeforeMerge(
  context: RunContext,
  cluster: Cluster,
  entries: RetiredEntry[],
  { changes, applierOf }: Rehearsal,
): Promise<Finding[]> {
  const deleted = changes.filter(({ action }) => action === 'deleted').map(({ object }) => object)
  const ids = new Set(deleted.map(inventoryId))
  const namespaces = deleted.filter(({ kind }) => kind === 'Namespace').map(({ name }) => name)
  const left = entries.filter(
    ({ object }) => !ids.has(inventoryId(object)) && !namespaces.includes(object.namespace ?? ''),
  )
  const applied = left.flatMap(({ object, location }): Finding[] => {
    const layer = applierOf(object)
    if (!layer) return []
    const title = `The retired ${idOf(object)} would still be applied`
    const advice = 'Remove it from Git, or take it off the retired list.'
    return [
      {
        check: 'retired',
        code: 'retired-present',
        severity: 'error',
        class: 'real',
        title,
        message: `${title} by ${layer}.`,
        advice,
        object,
        location,
      },
    ]
  })
  // The sweep after the deploy takes whatever no layer holds.
  if (context.settings.sweepRetired) return applied
  const unheld = left.filter(({ object }) => !applierOf(object))
  const present = await checkRetired(context, cluster, unheld, { reconcileFailed: false })
  return [...applied, ...present.map(unlessForbidden)]
}

/** The rehearsal's account can't read every kind, by design. */
function unlessForbidden(finding: Finding): Finding {
  if (finding.code !== 'permission-missing' || finding.severity !== 'error') return finding
  const { class: _class, ...text } = finding
  return { ...text, severity: 'notice', advice: 'The entry is checked after the deploy.' }
}
