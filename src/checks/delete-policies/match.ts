/** Whether a Kyverno rule is enforced, and whether its `match` and `exclude` let a DELETE reach it by default. */
import { at, isFalse, isMapping, listOf, textOf, textsOf } from '../../repo/values.ts'

/** Subresources, and the kinds that are sent to them: nobody deletes those. */
const NEVER_DELETED =
  /(?:^|\/)(?:[A-Z*]\w*[/.](?!v\d)[a-z]+|Pod(?:Exec|Attach|PortForward|Proxy)Options|Eviction|Binding|Scale|TokenRequest)$/

const isEnforce = (action: unknown) => /^enforce$/i.test(textOf(action) ?? '')

export function isEnforced(spec: unknown, rule: unknown): boolean {
  if (isFalse(at(spec, 'admission'))) return false
  const enforces = (action: unknown, overrides: unknown) =>
    [action, ...listOf(overrides).map((override) => at(override, 'action'))].some(isEnforce)
  const own = at(rule, 'validate', 'failureAction')
  return (
    enforces(own, at(rule, 'validate', 'failureActionOverrides')) ||
    (!own && enforces(at(spec, 'validationFailureAction'), at(spec, 'validationFailureActionOverrides')))
  )
}

/** Alternatives, each a list of filters that must all apply. */
function branchesOf(block: unknown): unknown[][] {
  const [some, every] = [listOf(at(block, 'any')), listOf(at(block, 'all'))]
  if (some.length > 0) return some.map((filter) => [filter])
  if (every.length > 0) return [every]
  return isMapping(block) ? [[block]] : []
}

const listed = (branch: unknown[], field: string) => branch.flatMap((filter) => textsOf(at(filter, 'resources', field)))

export const matchedKinds = (rule: unknown): string[] => listed(branchesOf(at(rule, 'match')).flat(), 'kinds')

export function matchesDeleteByDefault(rule: unknown): boolean {
  const exclusions = branchesOf(at(rule, 'exclude'))
  return branchesOf(at(rule, 'match'))
    .filter((branch) => listed(branch, 'operations').length === 0)
    .flatMap((branch) => listed(branch, 'kinds'))
    .some((kind) => !NEVER_DELETED.test(kind) && !exclusions.some((branch) => excludesDelete(branch, kind)))
}

/** An exclusion that also asks for a name, a namespace or a requester leaves the other deletes in. */
function excludesDelete(branch: unknown[], kind: string): boolean {
  const hasOnly = (value: unknown, ...keys: string[]) =>
    isMapping(value) && Object.keys(value).every((key) => keys.includes(key))
  const bare = (name: string) => name.slice(name.lastIndexOf('/') + 1)
  const covers = (filter: unknown) => {
    const [kinds, operations] = [listed([filter], 'kinds').map(bare), listed([filter], 'operations')]
    return (
      kinds.length + operations.length > 0 &&
      hasOnly(filter, 'resources') &&
      hasOnly(at(filter, 'resources'), 'kinds', 'operations') &&
      (kinds.length === 0 || kinds.includes('*') || kinds.includes(bare(kind))) &&
      (operations.length === 0 || operations.includes('DELETE'))
    )
  }
  return branch.every(covers)
}
