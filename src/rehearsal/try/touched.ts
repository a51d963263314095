/**
 * Everything that the change may touch, gathered before the dry runs for excuses.ts. Any of it can make the refusal of
 * another object untrue by the deploy.
 */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { objectId, refOf, refOfId, sourceIdOf } from '../../flux/objects.ts'
import { at, listOf, textOf, textsOf } from '../../repo/values.ts'
import { isBuilt } from '../build/builder.ts'
import { isRendered } from '../build/helm/result.ts'
import type { Builds } from '../build/index.ts'
import { type BuiltObject, refOfBuilt } from '../build/output.ts'
import type { AffectedRelease } from '../build/releases.ts'
import type { Comparison } from '../compare/index.ts'
import { isApplier, isDefinition } from '../kinds.ts'

export interface Touched {
  ref: ObjectRef
  /** Id of the layer or release that applies it. For an installer it is its own id. */
  applier: string
  action: 'created' | 'changed' | 'deleted'
  /** Its manifests, before and after, as far as we have them. */
  versions: BuiltObject[]
  /** There is no base, so we can't tell whether it changes. */
  unsure?: boolean
  /** It is a layer or release that may install CRDs and namespaces which we can't see. */
  mayInstall?: boolean
  /** It is a CRD among a chart's templates, which Helm applies only after it has resolved every kind of the release. */
  isTemplate?: boolean
}

export async function touchedBy({ edits, deletions }: Comparison, builds: Builds): Promise<Touched[]> {
  const { after, layers, artifacts, releases, liveAppliers, current } = builds
  const touched: Touched[] = [
    ...edits.map(({ ref, applier, object, before, live, action, evidence }) => ({
      ref,
      applier: objectId(applier),
      action: action === 'created' ? action : ('changed' as const),
      versions: [before ?? live ?? [], object].flat(),
      unsure: evidence === 'none',
      isTemplate:
        isDefinition(ref) && action === 'created' && releases.declarersOf(inventoryId(ref)).includes(objectId(applier)),
    })),
    ...deletions.all
      .filter(({ action }) => action === 'deleted')
      .map(({ ref, holder, before }) => ({
        ref,
        applier: objectId(holder),
        action: 'deleted' as const,
        versions: [before ?? []].flat(),
      })),
  ]

  // A policy changes with its parameters.
  const names = new Set(touched.filter(({ unsure }) => !unsure).map(({ ref }) => ref.name))
  for (const { object, by } of after.declared.values()) {
    if (names.has(textOf(at(object, 'spec', 'paramRef', 'name')) ?? ''))
      touched.push({ ref: refOfBuilt(object), applier: by.id, action: 'changed', versions: [object] })
  }

  function addInstaller(ref: ObjectRef, isUnseen: boolean): void {
    const live = liveAppliers.get(idOf(ref))
    const common = { applier: idOf(ref), versions: [] }
    touched.push({ ...common, ref, action: live ? 'changed' : 'created', mayInstall: true })
    for (const entry of live && isUnseen ? inventoryOf(live) : [])
      touched.push({ ...common, ref: parseInventoryId(entry), action: 'changed' })
  }

  const ids = new Set(touched.map(({ ref }) => idOf(ref)))
  for (const [id, layer] of layers) {
    const source = sourceIdOf(layer) ?? ''
    const isUnseen = artifacts.has(source)
      ? !liveAppliers.has(id) && !isBuilt(after.affected.get(id)?.next)
      : ids.has(id) || ids.has(source)
    if (isUnseen) addInstaller(refOf(layer), true)
  }
  // A chart may hold layers and releases of its own, which are not built.
  for (const { ref, applier } of edits) if (isApplier(ref) && applier.kind === 'HelmRelease') addInstaller(ref, true)
  for (const affected of releases.affected.values()) {
    const { id, release, recipe, next } = affected
    if (!isRendered(next) || next.allDependOnUnknown) addInstaller(refOf(release), true)
    else if (mayCreateCrds(affected)) addInstaller(refOf(release), false)
    const ref = { group: '', kind: 'Namespace', name: recipe.namespace }
    if (at(release.spec, 'install', 'createNamespace') && !(await current.get(ref)))
      touched.push({ ref, applier: id, action: 'created', versions: [] })
  }
  return touched
}

/** Whether a layer or release can't do its part of the change before the other layer has done its own. */
export type IsHeldUp = (applier: string, by: string) => boolean

/** A layer holds up its dependants, and the layers and releases whose new spec it applies. */
export function holdUps({ edits }: Comparison, { after, waitsFor }: Builds): IsHeldUp {
  const edited = new Set(edits.map(({ ref }) => idOf(ref)))
  return (applier, by) => {
    const chain = new Set([applier])
    for (const id of chain) if (edited.has(id)) chain.add(after.layerOf(refOfId(id)) ?? id)
    return chain.has(by) || [...chain].some((id) => waitsFor(id, by))
  }
}

/** Some operators and hooks install their CRDs when they run. Their role gives them away. */
function mayCreateCrds({ next }: AffectedRelease): boolean {
  const objects = isRendered(next) ? [...next.objects.values(), ...next.hooks.values()] : []
  const allows = (rule: unknown, field: string, word: string) =>
    textsOf(at(rule, field)).some((it) => it === word || it === '*')
  return objects.some(
    (object) =>
      at(object, 'roleRef', 'name') === 'cluster-admin' ||
      listOf(object.rules).some(
        (rule) => allows(rule, 'resources', 'customresourcedefinitions') && allows(rule, 'verbs', 'create'),
      ),
  )
}
