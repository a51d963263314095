/** Waits whose end can move. Once the clock is stopped, none of them ends, and so the work that awaits them is over. */
export function createClock() {
  const waits = new Set()
  let stopped = false

  /** Resolves at the time that `deadline()` gives, which is asked again at each `wake`. */
  const until = (deadline) =>
    new Promise((resolve) => {
      let timer
      const check = () => {
        clearTimeout(timer)
        if (stopped) return
        const left = deadline() - Date.now()
        if (left <= 0) resolve(waits.delete(check))
        else if (left < Infinity) timer = setTimeout(check, left)
      }
      waits.add(check)
      check()
    })

  function wake() {
    for (const check of waits) check()
  }

  return {
    until,
    wake,
    pause(ms) {
      const end = Date.now() + ms
      return until(() => end)
    },
    stop() {
      stopped = true
      wake()
    },
  }
}
