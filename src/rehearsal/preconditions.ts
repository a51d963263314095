/**
 * Checked before anything is compared. Rehearsing no layer, or the wrong folder, would pass any change, so each is an
 * error of the set-up.
 */
import { type FluxObject, sourceIdOf } from '../flux/objects.ts'
import type { Selector } from '../settings/selection.ts'
import { UsageError } from '../usage-error.ts'
import { someOf } from '../words.ts'
import { hasApplied } from './build/affected-layer.ts'
import type { Builds } from './build/index.ts'
import type { Artifacts } from './source/artifacts.ts'
import { pathInArtifact } from './source/contents.ts'

export function requireLayers(
  { after, layers, baseArtifacts, artifacts, hasBase, current }: Builds,
  selection: Selector,
): void {
  const onSource = (all: Map<string, FluxObject>, served: Artifacts) =>
    [...all].filter(([, layer]) => served.has(sourceIdOf(layer) ?? ''))
  const live = onSource(after.liveLayers, baseArtifacts)
  const selected = [...live, ...onSource(layers, artifacts)].map(([id]) => id).filter(selection.has)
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

  const folders = live
    .filter(([, layer]) => current.cluster && hasApplied(layer))
    .map(([, layer]) => ({
      path: pathInArtifact(layer.spec?.path),
      served: baseArtifacts.get(sourceIdOf(layer) ?? ''),
    }))
  const isAbsent = ({ path, served }: (typeof folders)[number]) =>
    served?.failure ?? !(served?.contents.has(path) || served?.contents.isGap(path))
  // With no base, one missing folder may be the change's own doing.
  if (folders.length < (hasBase ? 1 : 2) || !folders.every(isAbsent)) return
  const paths = folders.map(({ path }) => path)
  throw new UsageError(
    'source-root-wrong',
    `None of the folders that Flux builds is under \`source-root\`: ${someOf(paths, 3)}.`,
    "Check the repository out and run from its root, or set `source-root` to the folder that the source's artifact is made from.",
  )
}
