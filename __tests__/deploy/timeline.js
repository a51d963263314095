/** Virtual time. A process is a generator that yields how many milliseconds it sleeps. */
export function timeline(seed) {
  let state = seed >>> 0
  const queue = []
  const clock = {
    now: 0,
    /** In [0, 1), the same sequence for the same seed. */
    random() {
      state = (Math.imul(state, 1664525) + 1013904223) >>> 0
      return (state >>> 8) / 2 ** 24
    },
    chance: (probability) => clock.random() < probability,
    /** Mostly short and sometimes long, so that rare orders of events come up. */
    jitter: (longestMs) => Math.ceil(longestMs * clock.random() ** 3),
    after(ms, action) {
      const at = clock.now + ms
      queue.splice(queue.findLastIndex((entry) => entry.at <= at) + 1, 0, { at, action })
    },
    spawn(process) {
      const { done, value } = process.next()
      if (!done) clock.after(value, () => clock.spawn(process))
    },
    runUntil(isOver) {
      while (queue.length > 0 && !isOver()) {
        const { at, action } = queue.shift()
        clock.now = at
        action()
      }
    },
  }
  return clock
}
