/** What a rehearsal starts from: the source, the two sets of files, and layers that are worth rehearsing. */
import type { RunContext } from '../context.ts'
import type { Selector } from '../deploy/selection.ts'
import { resolveSource } from '../deploy/source.ts'
import { inputIdsOf, outputIdsOf } from '../flux/generator.ts'
import { type FluxKind, type FluxObject, refOfId, sourceIdOf } from '../flux/objects.ts'
import { UsageError } from '../usage-error.ts'
import { someOf } from '../words.ts'
import type { Live } from './live.ts'
import { hasApplied } from './plan.ts'
import type { Planned } from './planner.ts'
import { pathInArtifact } from './source/contents.ts'

/** A generated artifact stands for the one source that it is made from. */
export async function findSource(context: RunContext, live: Live): Promise<FluxObject> {
  const [named, generators] = await Promise.all([
    resolveSource(context, live.cluster),
    live.flux('ArtifactGenerator'),
    // These are needed later, and may as well be on their way.
    live.flux('Kustomization'),
    live.flux('HelmRelease'),
  ])
  const inputs = [...generators.values()].filter((it) => outputIdsOf(it).includes(named)).flatMap(inputIdsOf)
  const id = inputs.length === 1 ? (inputs[0] as string) : named
  if (inputs.length > 1) {
    const message = `${named} is generated from several sources: ${someOf(inputs, 5)}.`
    throw new UsageError('source-missing', message, 'Set `source` to the one that this repository feeds.')
  }
  const source = (await live.flux(refOfId(id).kind as FluxKind)).get(id)
  if (source) return source
  throw new UsageError(
    'source-missing',
    `The source ${id} does not exist.`,
    'Check `source`, and that `kubeconfig` and `context` name the right cluster.',
  )
}

/** Rehearsing no layer, or the wrong folder, would pass any change. */
export function requireLayers(
  { future, layers, baseArtifacts, artifacts }: Planned,
  selection: Selector,
  hasBase: boolean,
): void {
  const onSource = (all: Map<string, FluxObject>, served: Planned['artifacts']) =>
    [...all].filter(([, layer]) => served.has(sourceIdOf(layer) ?? ''))
  const present = onSource(future.liveLayers, baseArtifacts)
  const selected = [...present, ...onSource(layers, artifacts)].map(([id]) => id).filter(selection.has)
  const unmatched = selection.unmatched(selected)
  if (selected.length === 0 || unmatched.length > 0) {
    const which = unmatched.length > 0 ? `matches ${someOf(unmatched, 5)}` : 'is selected'
    const [source] = artifacts.keys()
    throw new UsageError(
      'selection-empty',
      `No Kustomization on ${source} ${which}.`,
      'Check `source` and `kustomizations`.',
    )
  }
  const paths = present
    .filter(([, layer]) => hasApplied(layer))
    .map(([, layer]) => ({
      path: pathInArtifact(layer.spec?.path),
      served: baseArtifacts.get(sourceIdOf(layer) ?? ''),
    }))
  const isAbsent = ({ path, served }: (typeof paths)[number]) =>
    served?.failure ?? !(served?.contents.has(path) || served?.contents.isGap(path))
  // With no base, one missing folder may be the change's own doing.
  if (paths.length < (hasBase ? 1 : 2) || !paths.every(isAbsent)) return
  throw new UsageError(
    'source-root-wrong',
    `None of the folders that Flux builds is under \`source-root\`: ${someOf(
      paths.map(({ path }) => path),
      3,
    )}.`,
    "Check the repository out and run from its root, or set `source-root` to the folder that the source's artifact is made from.",
  )
}
