import type { Problem } from '../rules/problem.ts'
import type { Collection } from '../state/collection.ts'
import type { FluxObjects } from '../state/objects.ts'

const keyOf = ({ code, id }: Problem) => `${code} ${id}`

/**
 * Separate watches keep no order between them: a layer can be seen Ready before the release that it has just
 * changed. So a verdict must survive a fresh list of everything that is not on the Kustomizations' own watch.
 */
export class Barrier {
  readonly #objects: FluxObjects
  readonly #kindsInUse: ReadonlySet<string>
  /** When each verdict that still stands was first reached. */
  #proposed = new Map<string, number>()

  constructor(objects: FluxObjects, kindsInUse: ReadonlySet<string>) {
    this.#objects = objects
    this.#kindsInUse = kindsInUse
  }

  /** `problems` is empty for green, and undefined while there is no verdict. Gives it, or what to list first. */
  pass(problems: Problem[] | undefined, tick: number): { verdict?: { problems: Problem[] }; lists: Collection[] } {
    const keys = problems?.length === 0 ? ['green'] : (problems ?? []).map(keyOf)
    this.#proposed = new Map(keys.map((key) => [key, this.#proposed.get(key) ?? tick]))
    if (!problems) return { lists: [] }

    const { listed, lastAppliedTick } = this.#objects
    const lists = [...listed.values()].filter(
      ({ collection: { kind, name } }) => !name && (kind === 'Kustomization' || this.#kindsInUse.has(kind)),
    )
    const layerLists = lists.filter(({ collection }) => collection.kind === 'Kustomization')
    const areInOrder = layerLists.length === 1 && !this.#kindsInUse.has('ResourceSet')
    const others = areInOrder ? lists.filter((list) => !layerLists.includes(list)) : lists
    const listedSince = Math.min(...others.map(({ since }) => since))
    const survived = (key: string) => listedSince >= Math.min(this.#proposed.get(key) ?? tick, lastAppliedTick)
    if (keys.some(survived)) return { verdict: { problems: problems.filter((it) => survived(keyOf(it))) }, lists: [] }
    return { lists: others.filter(({ since }) => since < lastAppliedTick).map(({ collection }) => collection) }
  }
}
