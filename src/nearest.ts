/** The known word that a typo most likely stands for, if any is close enough. */
export function nearest(typed: string, known: Iterable<string>): string | undefined {
  let best: string | undefined
  let limit = Math.max(2, Math.floor(typed.length / 4))
  for (const word of known) {
    if (Math.abs(word.length - typed.length) > limit) continue
    const edits = editDistance(typed.toLowerCase(), word.toLowerCase())
    if (edits > limit || edits * 2 > word.length) continue
    best = word
    limit = edits - 1
  }
  return best
}

/** Levenshtein's distance. */
function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index)
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1]
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((next[j] ?? 0) + 1, (row[j + 1] ?? 0) + 1, (row[j] ?? 0) + Number(a[i] !== b[j])))
    }
    row = next
  }
  return row[b.length] ?? 0
}
