/**
 * Variables whose values only the cluster holds. A layer is built with its live spec and ConfigMaps, which may be kept
 * out of Git or filled from a Secret. Differences and findings show such a variable by its name.
 */

import type { ObjectRef } from '../../findings.ts'
import { configIdsOf } from '../../flux/config.ts'
import { refOfId } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at, isMapping, stringsIn } from '../../repo/values.ts'
import { type Files, readFile } from '../source/files.ts'
import { READS_AT_ONCE } from '../view.ts'
import { filesOf } from './affected-layer.ts'
import type { Builds } from './index.ts'
import { standInFor } from './stand-ins.ts'

/** Shorter values, such as `1` or `eu`, would be found in every other word. */
const SHORTEST = 4

/** Puts stand-ins for these values into every string of a value. */
export type Conceal = <T>(value: T) => T

interface Private {
  name: string
  text: string
}

export async function concealerOf(builds: Builds): Promise<Conceal> {
  const ids = builds.current.cluster ? [...builds.releases.built.keys()] : []
  const hidden = (await mapAtMost(READS_AT_ONCE, ids, (id) => privateValuesOf(id, builds))).flat()
  const names = new Map(hidden.map(({ name, text }) => [text, name]))
  const texts = [...names.keys()].sort((a, b) => b.length - a.length)
  function conceal(_key: string, value: unknown): unknown {
    if (typeof value === 'object' || !texts.some((text) => String(value).includes(text))) return value
    return texts.reduce((shown, text) => shown.replaceAll(text, standInFor(names.get(text) ?? '')), String(value))
  }
  return (value) => (value && texts.length > 0 ? JSON.parse(JSON.stringify(value), conceal) : value)
}

async function privateValuesOf(id: string, builds: Builds): Promise<Private[]> {
  const { layers, liveAppliers, after, artifacts, current } = builds
  const [layer, live] = [layers.get(id), liveAppliers.get(id)]
  const read = (files?: Files) => [...(files?.values() ?? [])].map(readFile).join('\n')
  /** Those of the values that stand nowhere in the files, old or new, of the layer that applies their holder. */
  function notInGit(holder: ObjectRef, values: Private[]): Private[] {
    const long = values.filter(({ text }) => text.length >= SHORTEST)
    const from = (long.length > 0 && after.layerOf(holder)) || ''
    const files = read(filesOf(layers.get(from), artifacts)) + read(after.affected.get(from)?.baseRecipe?.inputs.files)
    const inGit = files + JSON.stringify(at(layers.get(from)?.spec, 'patches') ?? '')
    return long.filter(({ text }) => !inGit.includes(text))
  }

  const own = layer && at(layer.spec, 'postBuild') ? read(filesOf(layer, artifacts)) + JSON.stringify(layer.spec) : ''
  const used = (variables: unknown): Private[] =>
    Object.entries(isMapping(variables) ? variables : {})
      .filter(([name]) => own.includes(`\${${name}`))
      .map(([name, value]) => ({
        name,
        text: String(value)
          .trim()
          .replace(/^(["'])(.*)\1$/, '$2'),
      }))
  // A parent can fill a Secret's value into any word of its child's patches.
  const parent = liveAppliers.get(after.layerOf(refOfId(id)) ?? '')
  const patches = parent && at(parent.spec, 'postBuild') ? stringsIn(at(live?.spec, 'patches')) : []
  const words = patches.flatMap((patch) => patch.split(/[\s"',[\]{}]+/)).map((text) => ({ name: 'WITHHELD', text }))

  const found = notInGit(refOfId(id), [...used(at(live?.spec, 'postBuild', 'substitute')), ...words])
  for (const ref of (layer ? configIdsOf(layer) : []).map((it) => ({ ...refOfId(it), group: '' })))
    found.push(...notInGit(ref, used(at(await current.get(ref), 'data'))))
  return found
}
