import { test } from 'vitest'
import { REHEARSALS } from './rehearsals/index.js'
import { programOnPath } from './support/programs.js'
import { canRender, NeedsCluster, playWithoutCluster } from './support/rehearsal/without-cluster.js'

const rows = REHEARSALS.filter(canRender)
const missing = ['flux', 'helm'].filter((name) => !programOnPath(name))
if (missing.length > 0)
  console.warn(
    `Skipping the ${rows.length} rows of __tests__/rehearsals/ under render: PATH has no ${missing.join(' or ')}.`,
  )

for (const row of rows) {
  test.skipIf(missing.length > 0).concurrent(row.title, ({ skip }) =>
    playWithoutCluster(row).catch((error) => {
      if (error instanceof NeedsCluster) skip('it acts on its cluster')
      throw error
    }),
  )
}
