/** The second stage. It builds the affected layers with `flux`, then renders the affected releases with `helm`. */
import type { RunContext } from '../../context.ts'
import { type FluxObject, refOfId } from '../../flux/objects.ts'
import { RegistryClient } from '../../registry/client.ts'
import type { Current } from '../view.ts'
import { Renderer } from './helm/renderer.ts'
import { type BuiltLayers, buildLayers, type LayerInputs } from './layers.ts'
import { Releases } from './releases.ts'

export interface Builds extends BuiltLayers {
  releases: Releases
  current: Current
  /** The Kustomizations and HelmReleases that exist now, and those that the change would leave, by id. */
  liveAppliers: Map<string, FluxObject>
  appliers: Map<string, FluxObject>
  /** The files of the base could be read. Without them, builds are compared with the live objects. */
  hasBase: boolean
  /** The id of the layer that applies this release. A layer, or a release that none applies, gives its own. */
  layerAround(applier: string): string
}

interface BuildInputs extends LayerInputs {
  renderer: Renderer
  /** Whether `kustomizations` and `helm-releases` select the layer or release with this id. */
  isSelected(id: string): boolean
}

export async function build(inputs: BuildInputs): Promise<Builds> {
  const { current, revisions, renderer, isSelected } = inputs
  const [layers, liveReleases] = await Promise.all([buildLayers(inputs), current.flux('HelmRelease')])
  const hasBase = revisions.base !== undefined
  const releases = new Releases({ layers, current, renderer, hasBase, liveReleases })
  await releases.render(isSelected)
  return {
    ...layers,
    releases,
    current,
    hasBase,
    liveAppliers: new Map([...layers.after.liveLayers, ...liveReleases]),
    appliers: new Map([...layers.layers, ...releases.after]),
    layerAround: (id) => (layers.layers.has(id) ? id : (layers.after.layerOf(refOfId(id)) ?? id)),
  }
}

export function rendererFor(current: Current, context: RunContext, scratch: string): Renderer {
  return new Renderer({
    scratch,
    signal: context.signal,
    client: new RegistryClient(context),
    capabilities: () => current.capabilities(),
    isNamespaced: (kind) => current.isNamespaced(kind),
    liveReleases: async () => [...(await current.flux('HelmRelease')).values()],
  })
}
