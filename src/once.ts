/** Remembers a function's result for each first argument. Further arguments count only on the first call. */
export function oncePer<Key, Rest extends unknown[], Result>(
  work: (key: Key, ...rest: Rest) => Result,
): (key: Key, ...rest: Rest) => Result {
  const results = new Map<Key, Result>()
  return (key, ...rest) => {
    if (!results.has(key)) results.set(key, work(key, ...rest))
    return results.get(key) as Result
  }
}
