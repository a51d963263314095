/** The sources, dependencies and values that a Kustomization or HelmRelease names, and that it would not get. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inputIdsOf, mayGenerate } from '../../flux/generator.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { type FluxObject, isFluxKind, type Reference, referenceId, refOf, refOfId } from '../../flux/objects.ts'
import { typeOf } from '../../repo/manifest.ts'
import { at, isMapping, listOf, type Path, textOf } from '../../repo/values.ts'
import type { Builds } from '../build/index.ts'
import { hasStandIn } from '../build/stand-ins.ts'
import { controllerSetting } from '../controllers.ts'
import type { Problem } from '../problems.ts'
import type { ChangeSet } from '../view.ts'

/** A reference in a spec, with the path of the field that holds it. */
interface Link {
  path: Path
  target: ObjectRef
}

const isDependency = ({ path }: Link) => path[1] === 'dependsOn'
const isForVariables = ({ path }: Link) => path[1] === 'postBuild'

const isHealthCheck = ({ path }: Link) => path[1] === 'healthChecks'

/** With `wait`, Flux ignores the list. */
const healthChecksOf = ({ spec }: FluxObject): Link[] =>
  listOf(spec?.wait || spec?.kubeConfig ? [] : spec?.healthChecks).flatMap((check, index) => {
    const [namespace, name] = ['namespace', 'name'].map((field) => textOf(at(check, field)))
    const { group, kind } = typeOf({ apiVersion: 'apps/v1', ...(check as object) }) ?? {}
    return kind && name ? { path: ['spec', 'healthChecks', index], target: { group, kind, namespace, name } } : []
  })

function linksOf(object: FluxObject): Link[] {
  const one = (...fields: string[]) => [{ path: ['spec', ...fields], reference: at(object.spec, ...fields) }]
  const each = (...fields: string[]) =>
    listOf(at(object.spec, ...fields)).map((reference, index) => ({ path: ['spec', ...fields, index], reference }))
  const values = [...each('valuesFrom'), ...each('postBuild', 'substituteFrom')].filter(
    ({ reference }) => !at(reference, 'optional'),
  )
  const secrets = [...one('decryption', 'secretRef'), ...one('kubeConfig', 'secretRef')].map(({ path, reference }) => ({
    path,
    reference: { kind: 'Secret', name: at(reference, 'name') },
  }))
  return [
    ...one('sourceRef'),
    ...one('chartRef'),
    ...one('chart', 'spec', 'sourceRef'),
    ...each('dependsOn'),
    ...values,
    ...secrets,
  ]
    .filter(({ reference }) => isMapping(reference) && typeof reference.name === 'string')
    .map(({ path, reference }) => ({ path, target: refOfId(referenceId(object, reference as Reference)) }))
    .filter(
      ({ target }) =>
        (isFluxKind(target.kind) || ['ConfigMap', 'Secret'].includes(target.kind)) && !hasStandIn(idOf(target)),
    )
    .map(({ path, target }) => ({ path, target: { ...target, group: target.group ?? '' } }))
}

interface Scope {
  /** The ids of the Kustomizations and HelmReleases that Flux would meet with a new spec. */
  affected: Set<string>
  /** The inventory ids of what the change deletes. */
  deleted: Set<string>
}

export async function fluxReferenceProblems(builds: Builds, change: ChangeSet, { affected, deleted }: Scope) {
  const { after, artifacts, baseArtifacts, appliers, liveAppliers, current } = builds

  // What is not in Git, though the base relies on it already, must exist in the cluster.
  let used: Set<string> | undefined
  const usedNow = () =>
    (used ??= new Set([...liveAppliers.values()].flatMap(linksOf).map(({ target }) => idOf(target))))

  /** Why a link would not work, if it would not. */
  async function fateOf(object: FluxObject, link: Link, id: string) {
    const { target } = link
    const targetId = idOf(target)
    if (deleted.has(inventoryId(target)) || (baseArtifacts.has(targetId) && !artifacts.has(targetId))) return 'deleted'
    // Anything may make what a health check names.
    if (isHealthCheck(link)) return undefined
    // Nothing can be said of a Secret that no build has. With a cluster, the build has looked for the variables.
    if (!affected.has(id) || target.kind === 'Secret' || (isForVariables(link) && current.cluster)) return undefined
    const crosses = target.namespace !== object.metadata.namespace && !isDependency(link)
    const kind = object.kind === 'HelmRelease' ? object.kind : 'Kustomization'
    if (crosses && (await controllerSetting(current, kind, '--no-cross-namespace-refs'))) return 'cross-namespace'
    if (artifacts.has(targetId) || after.declared.has(inventoryId(target)) || isGeneratedElsewhere(target, builds))
      return undefined
    if (isFluxKind(target.kind) && (await current.flux(target.kind)).has(targetId)) return undefined
    const found = await change.after.get(target)
    if (found === 'unreadable') return current.cluster || usedNow().has(targetId) ? undefined : 'not-in-git'
    return found ? undefined : 'missing'
  }

  const problems: Problem[] = []
  for (const [id, object] of appliers) {
    for (const link of [...linksOf(object), ...healthChecksOf(object)]) {
      const fate = await fateOf(object, link, id)
      const { path, target } = link
      // The build has said so if a ConfigMap of variables is missing.
      if (!fate || (isForVariables(link) && target.kind === 'ConfigMap' && fate !== 'not-in-git')) continue
      const before = liveAppliers.get(id)
      const isOld = fate !== 'deleted' && before && linksOf(before).some((it) => idOf(it.target) === idOf(target))
      // A Secret often leaves Git for an operator that makes it.
      const mayBeSupplied =
        fate === 'missing' || fate === 'not-in-git' || target.kind === 'Secret' || isHealthCheck(link)
      const found = mayBeSupplied ? change.supplierOf(target) : undefined
      // A layer or release that lacks something never runs, so it can't be its own supplier.
      const supplier = found === id ? undefined : found
      problems.push({
        code: fate === 'cross-namespace' ? 'reference-denied' : 'reference-missing',
        layer: builds.layerAround(id),
        object: refOf(object),
        target,
        field: path.filter((step) => typeof step === 'string').join('.'),
        fate,
        supplier,
        unproven: fate === 'not-in-git' || supplier !== undefined,
        alreadyFailing: isOld,
        places: [{ object: refOf(object), field: [...path, fate === 'cross-namespace' ? 'namespace' : 'name'] }],
      })
    }
  }
  return problems
}

/** Whether an ArtifactGenerator that reads only other sources may make this artifact. */
const isGeneratedElsewhere = ({ kind, name }: ObjectRef, { after, artifacts }: Builds): boolean =>
  kind === 'ExternalArtifact' &&
  [...after.flux('ArtifactGenerator', new Map()).values()].some(
    (generator) => !inputIdsOf(generator).some((id) => artifacts.has(id)) && mayGenerate(generator, name),
  )
