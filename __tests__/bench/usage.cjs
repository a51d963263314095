// Preloaded into the gate, to report what the process used.
process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage()
  const usage = {
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    peakBytes: maxRSS * 1024,
    loaded: Object.keys(require.cache),
  }
  require('node:fs').writeSync(2, `\nusage ${JSON.stringify(usage)}\n`)
})
