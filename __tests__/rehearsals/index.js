import { readdirSync } from 'node:fs'

const files = readdirSync(import.meta.dirname).filter((file) => !['index.js', 'common.js'].includes(file))
const groups = await Promise.all(
  files.map(async (file) => [file.replace('.js', ''), await import(/* @vite-ignore */ `./${file}`)]),
)

/** A row is played with a shallow checkout, as a pull request has, unless `history` names others. */
export const REHEARSALS = groups.flatMap(([group, { default: rows }]) =>
  rows.flatMap((row) =>
    [row.history ?? 'shallow']
      .flat()
      .map((history) => ({ ...row, history, title: `${group}: ${row.name} (history: ${history})` })),
  ),
)
