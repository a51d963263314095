/** Words the `reconcile` findings about the run as a whole, such as its timeout or a later commit. */
import type { RunContext } from '../../context.ts'
import { expectedText } from '../../deploy/options.ts'
import type { DeployOutcome } from '../../deploy/outcome.ts'
import type { Finding } from '../../findings.ts'
import { inventoryOf } from '../../flux/inventory.ts'
import { refOfId } from '../../flux/objects.ts'
import type { PlacedFinding } from '../../locate/place.ts'
import { elapsed, shorten, someOf } from '../../words.ts'
import { OUTAGE_ADVICE } from '../cluster-failure.ts'
import { kustomizationsOf } from '../deploy-layers.ts'
import { warningFindings } from './warnings.ts'

const MOST_NAMED = 20
const UNSERVED_ADVICE =
  'The source never served this revision: check that it was pushed to the branch or tag that Flux follows. '
const SLOW_ADVICE =
  "Look at the first of these with `flux events`, and check that Flux's controllers are running. If the deploy is just slow, raise `timeout`."

type Unfinished = DeployOutcome['unfinished'][number]

const idsOf = (layers: { id: string }[]) => layers.map(({ id }) => id)

export function timeoutFinding(
  { settings }: RunContext,
  unfinished: Unfinished[],
  { outage, isUnserved }: { outage?: string; isUnserved?: boolean },
): Finding {
  // What the others wait for comes first.
  const ordered = unfinished.toSorted((a, b) => Number(a.state === 'blocked') - Number(b.state === 'blocked'))
  const states = ordered.map(({ id, state, detail }) => `${id} (${state}: ${shorten(detail, 200)})`)
  const notes = [...new Set(ordered.flatMap(({ note }) => note ?? []))].slice(0, 1)
  const after = `after ${elapsed(settings.timeoutMs)}`
  const awaited = states.length > 0 ? ` Unfinished: ${someOf(states, MOST_NAMED)}.` : ''
  return {
    check: 'reconcile',
    code: 'timeout',
    severity: 'error',
    class: 'timeout',
    title: ordered[0]
      ? `${someOf(idsOf(ordered), 2)} had not finished ${after}`
      : `The cluster had not answered ${after}`,
    message: `The gate timed out ${after}.${awaited}${outage ? ` By then ${outage}.` : ''}`,
    advice: outage ? OUTAGE_ADVICE : [...notes, `${isUnserved ? UNSERVED_ADVICE : ''}${SLOW_ADVICE}`].join(' '),
  }
}

export function remarksOn({ settings }: RunContext, deploy: DeployOutcome): PlacedFinding[] {
  const { options, target, standings } = deploy
  const layers = kustomizationsOf(deploy)
  const remarks = warningFindings(deploy)
  if (target?.superseded) {
    remarks.push({
      check: 'reconcile',
      code: 'superseded',
      severity: 'notice',
      title: 'A later commit was judged',
      message: `${expectedText(options)} was superseded: ${options.source} has moved on to its descendant ${target.revision}, which was judged instead.`,
      advice:
        "This verdict is the later commit's, which may have changed or reverted this one. A failure may come from either, or from one in between.",
    })
  }
  if (target && options.expected.kind === 'source' && !options.requestReconcile) {
    remarks.push({
      check: 'reconcile',
      code: 'revision-unfetched',
      severity: 'warning',
      title: 'The source was judged without a fresh fetch',
      message: `With \`request-reconcile: false\` the gate can't have ${options.source} fetched, so it judged what that already served, ${target.revision}. A newer push may not be in it.`,
      advice: 'Pass the commit or digest as `revision`, or have an earlier step wait for the fetch.',
    })
  }
  const remote = layers.filter(
    ({ object }) => object.spec?.kubeConfig && inventoryOf(object).some((id) => id.endsWith('_HelmRelease')),
  )
  if (remote.length > 0 && settings.helmReleases !== 'none') {
    remarks.push({
      check: 'reconcile',
      code: 'remote-releases',
      severity: 'notice',
      title: 'HelmReleases in other clusters were not judged',
      message: `The HelmReleases that ${someOf(idsOf(remote), 5)} applied to other clusters were not judged.`,
      advice: 'Set spec.wait on those Kustomizations, so that Ready covers their releases.',
    })
  }
  if (!settings.checks.includes('unreferenced')) return remarks
  const empty = layers.filter(
    ({ id, object }) => standings.get(id)?.activity === 'done' && inventoryOf(object).length === 0,
  )
  return [...remarks, ...empty.map(({ id, object }) => emptyInventory(id, object.spec?.path))]
}

function emptyInventory(id: string, path = './'): PlacedFinding {
  return {
    check: 'unreferenced',
    code: 'inventory-empty',
    severity: 'warning',
    title: `${id} deploys nothing`,
    message: `${id} is Ready with an empty inventory: its path ${path} builds to nothing.`,
    advice: 'Check spec.path, and the resources of the kustomization file there.',
    object: refOfId(id),
    places: [{ object: refOfId(id) }],
  }
}
