import builds from './builds.js'
import checkouts from './checkouts.js'
import deletes from './deletes.js'
import objects from './objects.js'
import untried from './untried.js'

/** A row is played with a shallow checkout, as a pull request has, unless `history` names others. */
export const REHEARSALS = Object.entries({ builds, objects, deletes, untried, checkouts }).flatMap(([group, rows]) =>
  rows.flatMap((row) =>
    [row.history ?? 'shallow']
      .flat()
      .map((history) => ({ ...row, history, title: `${group}: ${row.name} (history: ${history})` })),
  ),
)
