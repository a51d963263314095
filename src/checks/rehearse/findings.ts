/** Makes one finding of the troubles that share a cause. */
import { type Finding, idOf, type ObjectRef } from '../../findings.ts'
import { refOfId, shortName } from '../../flux/objects.ts'
import { withholdForLayers } from '../../flux/withhold.ts'
import { append } from '../../lists.ts'
import type { Rehearsal, Trouble } from '../../rehearsal/outcome.ts'
import { someOf } from '../../words.ts'
import { wordingOf } from './wording.ts'

const WARNINGS: Trouble['code'][] = [
  'layer-not-built',
  'layer-failing',
  'layer-suspended',
  'chart-not-released',
  'field-dropped',
  'labels-dropped',
  'prune-race',
  'not-decrypted',
  'variable-unset',
]
const NAMED = 5

const subjectOf = (trouble: Trouble): ObjectRef => ('object' in trouble ? trouble.object : refOfId(trouble.layer))

/** Troubles that one fix would end. */
function sameCauseKey(trouble: Trouble): string {
  const { code, alreadyFailing = false, location } = trouble
  if (code === 'reference-missing') return [code, alreadyFailing, idOf(trouble.target)].join()
  if (code === 'chart-not-released') return [code, trouble.path].join()
  if (!('cause' in trouble)) return JSON.stringify(trouble)
  const { cause, message } = trouble
  if (cause.class === 'transient') return [alreadyFailing, cause.summary].join()
  const missing = { 'missing-crd': /\bkind ".*/, 'missing-namespace': /\bnamespaces "[^"]*"/ }[cause.cause]
  return [
    code,
    alreadyFailing,
    missing?.exec(message)?.[0] ??
      (location && 'object' in trouble && code === 'apply-refused'
        ? [location.file, location.line, cause.cause]
        : message),
  ].join()
}

function findingOf([first, ...others]: [Trouble, ...Trouble[]]): Finding {
  const ids = [...new Set([first, ...others].map((it) => idOf(subjectOf(it))))]
  const one = ids.length > 1 ? `${ids[0]} and ${ids.length - 1} more` : (ids[0] as string)
  const { title, message, advice } = wordingOf(first, someOf(ids, NAMED), one)
  const cause = 'cause' in first ? first.cause : undefined
  const isWarning = WARNINGS.includes(first.code) || [first, ...others].every(({ unproven }) => unproven)
  const isPassing = cause?.class === 'transient' && !WARNINGS.includes(first.code)
  const isOld = first.alreadyFailing && first.code !== 'layer-failing'
  return {
    check: 'rehearse',
    code: isPassing ? 'retries-exhausted' : first.code,
    ...(isWarning ? { severity: 'warning' } : { severity: 'error', class: isPassing ? 'infrastructure' : 'real' }),
    title,
    message: isOld ? `${message} It was already failing before this change.` : message,
    advice: isOld
      ? `${advice} To rehearse without its layer, add \`!${shortName(first.layer)}\` to \`kustomizations\`.`
      : advice,
    evidence: 'message' in first ? [first.message] : undefined,
    location: first.location,
    object: subjectOf(first),
    cause: cause?.cause,
    ...(first.alreadyFailing && { alreadyFailing: true }),
  }
}

export function troubleFindings({ troubles, liveLayers }: Rehearsal): Finding[] {
  const groups = new Map<string, Trouble[]>()
  for (const trouble of troubles) append(groups, sameCauseKey(trouble), trouble)
  return [...groups.values()].map((group) => {
    const finding = findingOf(group as [Trouble, ...Trouble[]])
    // Builds and dry-run applies see only the checkout. These quote what Flux made of it, with the Secrets' values.
    const quotesCluster = group[0]?.alreadyFailing || group[0]?.code === 'prune-refused'
    return quotesCluster ? withholdForLayers(finding, (id) => liveLayers.get(id)) : finding
  })
}
