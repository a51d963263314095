/** Turns what the pipeline found in one cluster into findings. Problems that one fix would end become one finding. */
import { type CheckName, type Finding, idOf, type ObjectRef, type Results } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { refOfId, shortName } from '../../flux/objects.ts'
import { withholdForLayers, withholdValues } from '../../flux/withhold.ts'
import { type Group, groupBy } from '../../lists.ts'
import { isRendered } from '../../rehearsal/build/helm/result.ts'
import { doubtAbout } from '../../rehearsal/build/releases.ts'
import { withVariables } from '../../rehearsal/build/stand-ins.ts'
import { asWritten } from '../../rehearsal/changes.ts'
import type { Rehearsal } from '../../rehearsal/index.ts'
import { type ChartProblem, type Problem, placesOf } from '../../rehearsal/problems.ts'
import { someOf } from '../../words.ts'
import { chartWording } from './charts.ts'
import { wordingOf } from './wording.ts'
import { uncheckedPodFindings, workloadFindings } from './workloads.ts'

const ERRORS: Problem['code'][] = [
  ...(['build-failed', 'apply-refused', 'prune-refused', 'immutable-field', 'not-decrypted', 'data-loss'] as const),
  ...(['reference-missing', 'reference-denied', 'dependency-circular', 'chart-missing', 'render-failed'] as const),
  'release-name-taken',
]
const NAMED = 5

export function resultsOf(rehearsal: Rehearsal, check: CheckName): Results {
  const { changes, gaps, unchecked, locate, conceal, builds } = rehearsal
  const located = rehearsal.problems.map((it): Problem => ({ ...it, location: it.location ?? locate(it.places) }))
  const findings = groupBy(located, fixKey).map((group) => {
    const finding = findingOf(group, check)
    if (group.some((it) => builds.releases.withPrivateValues.has(applierOf(it))))
      return { ...finding, evidence: finding.evidence?.map(withholdValues) }
    // These quote what Flux made of the checkout, with the values of Secrets filled in.
    const quotesCluster = group.some((it) => it.alreadyFailing || it.code === 'prune-refused')
    return quotesCluster ? withholdForLayers(finding, (id) => builds.liveAppliers.get(id)) : finding
  })
  const withEvidenceConcealed = (it: Finding) => ({ ...it, evidence: conceal(it.evidence)?.map(withVariables) })
  const images = new Map(unchecked.images.map(({ image, reason }) => [image, { image: withVariables(image), reason }]))
  return {
    findings: [
      ...[...findings, ...workloadFindings(locatedWorkloadProblems(rehearsal), check)].map(withEvidenceConcealed),
      ...uncheckedPodFindings(unchecked.pods),
    ],
    changes,
    changesIncomplete: gaps.length > 0 ? gaps : undefined,
    imagesNotChecked: images.size > 0 ? [...images.values()] : undefined,
  }
}

function locatedWorkloadProblems({ workloadProblems, locate, builds }: Rehearsal) {
  return workloadProblems.map((problem) => {
    const { object, applier, field } = problem
    const rendered = builds.releases.affected.get(applier)?.next
    const hint =
      'image' in problem
        ? { field, image: problem.image }
        : { field, text: 'target' in problem ? (problem.key ?? problem.target.name) : undefined }
    const places = [
      ...(field.length > 0 ? [] : [{ removed: object, layer: applier }]),
      ...placesOf(object, applier, hint),
    ]
    const isInDoubt = isRendered(rendered) && doubtAbout(rendered, inventoryId(object)) !== undefined
    return { ...problem, warning: problem.warning || isInDoubt, location: locate(places) }
  })
}

const subjectOf = (problem: Problem): ObjectRef => ('object' in problem ? problem.object : refOfId(problem.layer))
const applierOf = (problem: Problem): string => ('applier' in problem ? problem.applier : idOf(subjectOf(problem)))
const isOfChart = (problem: Problem): problem is ChartProblem =>
  'failure' in problem || 'value' in problem || problem.code === 'helm-missing'
const evidenceOf = (problem: Problem): string[] =>
  'message' in problem
    ? [problem.message]
    : problem.code === 'render-failed' && !problem.failure.isOurs
      ? [problem.failure.message]
      : []

/** Problems have the same key if one fix would end them. */
function fixKey(problem: Problem): string {
  const { code, alreadyFailing = false, location } = problem
  const key = (...parts: unknown[]) => JSON.stringify([code, alreadyFailing, ...parts])
  if ('target' in problem) return key(idOf(problem.target))
  if ('failure' in problem) return key(location ?? problem.failure.message)
  if ('value' in problem) return key(problem.value.path, location ?? problem.object)
  if (code === 'chart-not-released') return key(problem.path)
  if (code === 'declared-twice') return key(problem.appliers)
  if (code === 'api-warning') return key(problem.message)
  if (code === 'helm-missing') return key()
  if (!('cause' in problem)) return key({ ...problem, places: undefined })
  const { cause, message } = problem
  if (cause.class === 'transient') return JSON.stringify([alreadyFailing, cause.summary])
  const missing = { 'missing-crd': /\bkind ".*/, 'missing-namespace': /\bnamespaces "[^"]*"/ }[cause.cause]
  return key(missing?.exec(message)?.[0] ?? (location && code === 'apply-refused' ? [location, cause.cause] : message))
}

function findingOf(group: Group<Problem>, check: CheckName): Finding {
  const [first] = group
  const ids = [...new Set(group.map((it) => idOf(subjectOf(it))))]
  const [who, one] = [someOf(ids, NAMED), ids.length > 1 ? `${ids[0]} (and ${ids.length - 1} more)` : ids.join()]
  const { title, message, advice } = isOfChart(first) ? chartWording(first, who, one) : wordingOf(first, who, one)
  const cause = 'cause' in first ? first.cause : undefined
  const isError = ERRORS.includes(first.code) && !group.every(({ unproven }) => unproven)
  const isTransient = cause?.class === 'transient' && ERRORS.includes(first.code)
  const isOld = first.alreadyFailing && first.code !== 'layer-failing'
  const evidence = [...new Set(group.flatMap(evidenceOf))].slice(0, isTransient ? 1 : NAMED)
  const exclusion = `To check the change without its layer, add \`!${shortName(first.layer)}\` to \`kustomizations\`.`
  return {
    check,
    code: isTransient ? 'retries-exhausted' : first.code,
    ...(isError ? { severity: 'error', class: isTransient ? 'infrastructure' : 'real' } : { severity: 'warning' }),
    title: withVariables(title),
    message: withVariables(isOld ? `${message} It was already failing before this change.` : message),
    advice: withVariables(isOld ? `${advice} ${exclusion}` : advice),
    evidence: evidence.length > 0 ? evidence.map(withVariables) : undefined,
    location: first.location,
    object: asWritten(subjectOf(first)),
    cause: cause?.cause ?? ('failure' in first ? first.failure.cause : undefined),
    ...(first.alreadyFailing && { alreadyFailing: true }),
    ...(group.some(({ blocksChange }) => blocksChange) && { blocksChange: true }),
  }
}
