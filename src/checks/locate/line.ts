/** Finds the line at fault within a manifest. */
import type { Location } from '../../findings.ts'
import { pathIn } from '../../flux/field-path.ts'
import type { KubernetesObject } from '../../repo/manifest.ts'
import { at, isMapping, listOf, type Path, stringsIn, textOf, valueAt } from '../../repo/values.ts'
import type { Hint } from './place.ts'

const DEEPEST = 20

/** With no hint, or none that fits, it is the line of the object's name. */
export function lineAtFault(
  manifest: KubernetesObject,
  hint: Hint | undefined,
  kustomizations: KubernetesObject[],
): Location {
  const { image, field } = hint ?? {}
  const isOverridden = image !== undefined && field === 'image' && !stringsIn(manifest.value).includes(image)
  const [override, another] = (isOverridden ? kustomizations : []).flatMap((it) => {
    const path = pathOfImageOverride(it, image as string)
    return path ? { file: it.file, line: it.lineOf(path) } : []
  })
  if (override && !another) return override
  return { file: manifest.file, line: manifest.lineOf((hint && pathAtFault(manifest, hint)) ?? ['metadata', 'name']) }
}

interface Entry {
  path: Path
  value: unknown
}

function* entriesIn(value: unknown, path: Path): Generator<Entry> {
  yield { path, value }
  if (path.length >= DEEPEST) return
  const children = isMapping(value) ? Object.entries(value) : listOf(value).entries()
  for (const [key, child] of children) yield* entriesIn(child, [...path, key])
}

/** An image's repository, and its tag or digest. */
function partsOf(image: string): [string, string | undefined] {
  const [, name = image, version] = /^([^@]+?)(?::([^/:@]+))?(?:@.*)?$/.exec(image) ?? []
  return [name, version ?? image.split('@')[1]]
}

/** In a workload that is the field itself. In a HelmRelease it is a value that the chart is given. */
function pathAtFault(
  { value: manifest }: KubernetesObject,
  { container, image, field, value, refused }: Hint,
): Path | undefined {
  const named = refused ? pathIn(manifest, refused) : undefined
  if (named) return valueAt(manifest, named) === undefined ? undefined : named
  const entries = [...entriesIn(at(manifest, 'spec'), ['spec'])]
  const own = entries.find(
    (it) =>
      /ontainers$/.test(String(it.path.at(-2))) &&
      container !== undefined &&
      textOf(at(it.value, 'name')) === container,
  )
  const scope = own ? [...entriesIn(own.value, own.path)] : entries
  const holding = (text: string | undefined, among: Entry[], key = /./) =>
    text === undefined ? undefined : among.find((it) => textOf(it.value) === text && key.test(String(it.path.at(-1))))
  const under = (suffix: string | undefined) => scope.find(({ path }) => path.join('.').endsWith(`.${suffix}`))
  const ofImage = () =>
    own
      ? under('image')
      : image && (holding(image, entries) ?? holding(partsOf(image)[1], entries, /tag|version|digest/i))
  const found =
    holding(
      value,
      scope.filter(({ path }) => path.length > (own?.path.length ?? 0) + 1),
    ) ?? (field === 'image' ? ofImage() : field && (under(field) ?? ofImage()))
  return found ? found.path : own?.path
}

/** The entry of a kustomization file's `images` that gives an image its tag. */
function pathOfImageOverride({ value }: KubernetesObject, image: string): Path | undefined {
  const [name, version] = partsOf(image)
  for (const [index, entry] of listOf(at(value, 'images')).entries()) {
    const key = ['newTag', 'digest'].find((it) => version !== undefined && textOf(at(entry, it)) === version)
    if (key && textOf(at(entry, 'newName') ?? at(entry, 'name')) === name) return ['images', index, key]
  }
  return undefined
}
