/**
 * Runs once the problems are known. It tells locate/ which files each layer is built from, and which lines the change
 * edits.
 */
import type { Location } from '../findings.ts'
import { editsBetween } from '../locate/edits.ts'
import { lineFinder } from '../locate/index.ts'
import { unlessRefused } from '../locate/manifests.ts'
import type { Place } from '../locate/place.ts'
import { filesOf } from './build/affected-layer.ts'
import { isBuilt } from './build/builder.ts'
import type { Builds } from './build/index.ts'
import type { Revisions } from './source/base.ts'
import { pathsThatDiffer, readFile, type SourceFile } from './source/files.ts'

export type Locate = (places: Place[]) => Location | undefined

/** No file is read before the first call, since most rehearsals find nothing. */
export function locator(builds: Builds, revisions: Revisions): Locate {
  let find: Locate | undefined
  return (places) => {
    if (places.length === 0) return undefined
    find ??= finderFor(builds, revisions)
    return find(places)
  }
}

function finderFor({ after, layers, artifacts }: Builds, { base, next }: Revisions): Locate {
  const byName = new Map([...next.values()].map((file) => [file.name, file]))
  const edited = (base ? pathsThatDiffer(base, next) : []).flatMap((path) => {
    const file = next.get(path)
    return file ? { file: file.name, before: textOf(base?.get(path)), after: textOf(file) } : []
  })

  /** A layer whose new spec does not build is also searched by the spec that it has now. */
  function namesOf(id: string): string[] | undefined {
    const affected = after.affected.get(id)
    const specs = [layers.get(id), affected && !isBuilt(affected.next) ? affected.live : undefined]
    const inputs = specs.flatMap((layer) => filesOf(layer, artifacts) ?? [])
    const names = inputs.flatMap((files) => [...files.values()].map(({ name }) => name))
    return inputs.length > 0 ? [...new Set(names)] : undefined
  }

  return lineFinder({
    read: (name) => textOf(byName.get(name)),
    edits: editsBetween(edited),
    filesOf: namesOf,
    layersOf: (ref) => [after.layerOf(ref) ?? []].flat(),
  })
}

const textOf = (file?: SourceFile) => unlessRefused(() => (file ? readFile(file) : ''), '')
