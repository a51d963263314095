/**
 * Variables whose values only the cluster holds. A layer is built with its live spec and ConfigMaps, which may be kept
 * out of Git or filled from a Secret. The difference shows such a variable by its name.
 */
import { configIdsOf } from '../../flux/config.ts'
import { refOfId } from '../../flux/objects.ts'
import { at, isMapping } from '../../repo/values.ts'
import { readFile } from '../source/files.ts'
import { filesOf } from './affected-layer.ts'
import type { Builds } from './index.ts'
import type { BuiltObject } from './output.ts'
import { standInFor } from './unknown.ts'

/** Shorter values, such as `1` or `eu`, would be found in every other word. */
const SHORTEST = 4

/** Gives the function that puts stand-ins for these values into an object of the layer, or of one of its releases. */
export async function concealerFor(
  id: string,
  builds: Builds,
): Promise<(object?: BuiltObject) => BuiltObject | undefined> {
  const { layers, liveAppliers, after, artifacts, current } = builds
  const layer = current.cluster && layers.get(id)
  if (!layer || !at(layer.spec, 'postBuild')) return (object) => object
  const textOf = (of?: string) =>
    [...(filesOf(layers.get(of ?? ''), artifacts)?.values() ?? [])].map(readFile).join('\n')
  const sources = [{ ref: refOfId(id), variables: at(liveAppliers.get(id)?.spec, 'postBuild', 'substitute') }]
  for (const ref of configIdsOf(layer).map((it) => ({ ...refOfId(it), group: '' })))
    sources.push({ ref, variables: at(await current.get(ref), 'data') })

  const own = textOf(id) + JSON.stringify(layer.spec)
  const hidden = sources.flatMap(({ ref, variables }) => {
    const used = Object.entries(isMapping(variables) ? variables : {}).filter(([name]) => own.includes(`\${${name}`))
    const holder = after.layerOf(ref)
    const base = [...(after.affected.get(holder ?? '')?.baseRecipe?.inputs.files.values() ?? [])].map(readFile)
    const inGit = used.length > 0 ? textOf(holder) + base.join('\n') : ''
    return used
      .map(([name, value]) => ({
        name,
        text: String(value)
          .trim()
          .replace(/^(["'])(.*)\1$/, '$2'),
      }))
      .filter(({ text }) => text.length >= SHORTEST && !inGit.includes(text))
  })
  hidden.sort((a, b) => b.text.length - a.text.length)
  function conceal(_key: string, value: unknown): unknown {
    if (typeof value === 'object' || !hidden.some(({ text }) => String(value).includes(text))) return value
    return hidden.reduce((shown, { name, text }) => shown.replaceAll(text, standInFor(name)), String(value))
  }
  return (object) => object && JSON.parse(JSON.stringify(object), conceal)
}
