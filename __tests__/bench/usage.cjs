// Preloaded into the gate, to report what the process used.
const { readFileSync, writeSync } = require('node:fs')

process.on('exit', () => {
  const { userCPUTime, systemCPUTime } = process.resourceUsage()
  // Linux carries `maxRSS` over from the parent, so it would give the benchmark's own size where that is larger.
  const [, peakKiB] = /^VmHWM:\s+(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))
  const usage = {
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    peakBytes: peakKiB * 1024,
    loaded: Object.keys(require.cache),
  }
  writeSync(2, `\nusage ${JSON.stringify(usage)}\n`)
})
