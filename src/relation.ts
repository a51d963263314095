/** The index behind the deploy's inventories, and behind the record of what each rule has read. */

const NONE: ReadonlySet<string> = new Set()

/** A many-to-many relation that can be replaced one owner at a time, and read from the other side. */
export class Relation {
  readonly #forward = new Map<string, ReadonlySet<string>>()
  readonly #backward = new Map<string, Set<string>>()

  /** Returns the members that the owner gained or lost. */
  set(owner: string, members: Iterable<string>): string[] {
    const before = this.#forward.get(owner) ?? NONE
    const after = new Set(members)
    const lost = [...before].filter((member) => !after.has(member))
    const gained = [...after].filter((member) => !before.has(member))
    for (const member of lost) {
      const owners = this.#backward.get(member)
      if (owners?.delete(owner) && owners.size === 0) this.#backward.delete(member)
    }
    for (const member of gained)
      this.#backward.set(member, (this.#backward.get(member) ?? new Set<string>()).add(owner))
    if (after.size > 0) this.#forward.set(owner, after)
    else this.#forward.delete(owner)
    return [...lost, ...gained]
  }

  membersOf(owner: string): ReadonlySet<string> {
    return this.#forward.get(owner) ?? NONE
  }

  ownersOf(member: string): ReadonlySet<string> {
    return this.#backward.get(member) ?? NONE
  }
}
