import builds from './builds.js'
import charts from './charts.js'
import checkouts from './checkouts.js'
import deletes from './deletes.js'
import objects from './objects.js'
import order from './order.js'
import untried from './untried.js'

/** A row is played with a shallow checkout, as a pull request has, unless `history` names others. */
export const REHEARSALS = Object.entries({ builds, charts, objects, deletes, order, untried, checkouts }).flatMap(
  ([group, rows]) =>
    rows.flatMap((row) =>
      [row.history ?? 'shallow']
        .flat()
        .map((history) => ({ ...row, history, title: `${group}: ${row.name} (history: ${history})` })),
    ),
)
