import { setTimeout as sleep } from 'node:timers/promises'
import { healthyChange } from '../scenarios/common.js'
import { output } from '../support/programs.js'
import { megabytes, row, time } from './figures.js'
import { ending, onStage, prepareGate } from './gate.js'

const SETTLING_MS = 5000
const SAMPLES = 10
const FLAT_BYTES = 5e6

const residentBytes = async (pid) => 1024 * Number(await output('ps', ['-o', 'rss=', '-p', pid], { env: process.env }))

/**
 * One layer works without a word for the whole wait, under the default `timeout`. It counts requests and memory, which
 * no load changes, so it lets the other measures `goOn` once it is only waiting.
 */
export function quietWait({ quietMs, goOn }) {
  let workMs = 0
  return onStage({ model: { workMs: () => workMs } }, async (s) => {
    await healthyChange(s)
    workMs = quietMs + 2 * SETTLING_MS
    const action = (await prepareGate(s, { proxy: s.proxy }))()
    await s.proxy.requested({ verb: 'patch' })
    await sleep(SETTLING_MS)
    goOn()
    const before = s.proxy.requests.length
    const memory = [await residentBytes(action.pid)]
    for (let sample = 0; sample < SAMPLES; sample++) {
      await sleep(quietMs / SAMPLES)
      memory.push(await residentBytes(action.pid))
    }
    const requests = s.proxy.requests.slice(before)
    await ending(action)
    const reopened = requests.filter(({ verb }) => verb === 'watch')
    const others = requests.filter(({ verb }) => verb !== 'watch')
    const counted = (list) =>
      list.length ? `${list.length} (${[...new Set(list.map(({ resource }) => resource))].join(', ')})` : 0
    const peak = Math.max(...memory)
    return [
      row(`Requests other than watches in ${time(quietMs)}`, counted(others), { 'no polling': others.length === 0 }),
      row('Watches reopened', counted(reopened)),
      row('Memory at the start, peak and end', [memory[0], peak, memory.at(-1)].map(megabytes).join(', '), {
        'flat, to 5 MB': peak - memory[0] <= FLAT_BYTES,
      }),
    ]
  })
}
