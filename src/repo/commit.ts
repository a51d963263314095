import { git } from './git.ts'

export interface Commit {
  parents: string[]
  /** Epoch milliseconds. */
  committedAt: number
}

/** Reads the commit object itself, which names its parents even in a shallow checkout. */
export async function readCommit(cwd: string, sha: string, signal: AbortSignal): Promise<Commit | undefined> {
  const { code, output } = await git(cwd, ['cat-file', 'commit', sha], signal)
  const [header = ''] = output.split('\n\n')
  const seconds = /^committer .* (\d+) \S+$/m.exec(header)?.[1]
  if (code !== 0 || !seconds) return undefined
  return { parents: header.match(/(?<=^parent )\w+/gm) ?? [], committedAt: Number(seconds) * 1000 }
}
