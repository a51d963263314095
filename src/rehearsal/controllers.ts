/** How Flux is set up in this cluster, going by its controllers' arguments and its CRDs. */
import { FLUX_GROUPS } from '../flux/objects.ts'
import { type ApplierKind, FIELD_MANAGERS } from '../flux/ownership.ts'
import { at, listOf, textsOf } from '../repo/values.ts'
import { DEFINITION } from './kinds.ts'
import type { Current } from './view.ts'

const DEPLOYMENT = { group: 'apps', kind: 'Deployment' }

/** A controller's Deployment has the name of its field manager, in whichever namespace Flux was installed. */
async function argumentsOf(current: Current, kind: ApplierKind): Promise<string> {
  const name = FIELD_MANAGERS[kind]
  const namespaces = (await current.find(DEPLOYMENT, { name })).map(({ metadata }) => metadata.namespace)
  const namespace = namespaces.includes('flux-system') ? 'flux-system' : namespaces[0]
  const deployment = namespace && (await current.get({ ...DEPLOYMENT, namespace, name }))
  const containers = listOf(at(deployment, 'spec', 'template', 'spec', 'containers'))
  return containers.flatMap((it) => [at(it, 'command'), at(it, 'args')].flatMap(textsOf)).join(' ')
}

/** A flag such as `--no-remote-bases`, or a feature gate. As in Go, the last mention counts, and a bare flag is on. */
export async function controllerSetting(current: Current, kind: ApplierKind, name: string) {
  const mentions = (await argumentsOf(current, kind)).matchAll(
    new RegExp(`(?<![\\w-])${name}(?: *= *(\\w+))?(?![\\w-])`, 'g'),
  )
  const last = [...mentions].at(-1)
  return last && /^(1|t|true)$/i.test(last[1] ?? 'true')
}

/** The controllers don't say their version, so a field that came with a release stands for it. */
async function hasSpecField(current: Current, kind: ApplierKind, ...path: string[]): Promise<boolean | undefined> {
  const definition = await current.get({ ...DEFINITION, name: `${kind.toLowerCase()}s.${FLUX_GROUPS[kind]}` })
  if (definition === 'unreadable') return undefined
  const fields = ['schema', 'openAPIV3Schema', ...['spec', ...path].flatMap((step) => ['properties', step])]
  return listOf(at(definition, 'spec', 'versions')).some((version) => at(version, ...fields))
}

/** Whether an unset variable fails a build, as it does by default from Flux 2.9. */
export async function substitutesStrictly(current: Current): Promise<boolean> {
  const gate = await controllerSetting(current, 'Kustomization', 'StrictPostBuildSubstitutions')
  return gate ?? (await hasSpecField(current, 'Kustomization', 'ignore')) ?? false
}

/** Whether a new release is applied server-side, as it is by default from Flux 2.8. */
export async function installsServerSide(current: Current): Promise<boolean> {
  if (await controllerSetting(current, 'HelmRelease', 'UseHelm3Defaults')) return false
  return (await hasSpecField(current, 'HelmRelease', 'install', 'serverSideApply')) ?? true
}
