import { cpus, loadavg, totalmem } from 'node:os'
import { parseArgs } from 'node:util'
import { findControllers } from '../support/flux/controllers.js'
import { milliseconds } from '../support/flux/types.js'
import { findProgram, output } from '../support/programs.js'
import { breadth } from './breadth.js'
import { chartVerdicts } from './chart-verdicts.js'
import { chartBump, render } from './charts.js'
import { podWarnings, unrelatedPods } from './crowds.js'
import { exitLatency, failureLatency, layers } from './deploys.js'
import { time } from './figures.js'
import { bundle, fileChecks, startUp } from './files.js'
import { fleet } from './fleet.js'
import { quietWait } from './quiet.js'
import { rehearse } from './rehearsals.js'
import { missingImage, rollout } from './rollouts.js'
import { verdicts } from './verdicts.js'

const MEASURES = {
  bundle,
  'start-up': startUp,
  files: fileChecks,
  quiet: quietWait,
  exit: exitLatency,
  failure: failureLatency,
  layers,
  rollout,
  pods: unrelatedPods,
  warnings: podWarnings,
  rehearse,
  render,
  'chart-bump': chartBump,
  breadth,
  fleet,
  'missing-image': missingImage,
  'chart-verdicts': chartVerdicts,
  verdicts,
}
const NEED_NO_CLUSTER = ['bundle', 'start-up', 'files']

const USAGE = `Usage: npm run bench -- [measure...] [options]

Measures (default: all): ${Object.keys(MEASURES).join(', ')}
  --rounds N         The most runs behind a median (default 5)
  --scale N          Multiplies the numbers of layers, pods and warnings (default 1)
  --quiet-for TIME   Length of the quiet wait (default 10m)
  --peer-limit TIME  --timeout of each flux and kubectl command in a broken scenario (default 15s)
  --scenarios REGEX  Scores only the scenarios with such a title
  --sample N         How many of those the peers play (default 36)
  --stop-after TIME  Starts no scenario once the run has taken this long (default 17m)

FLUX_CONTROLLERS puts Flux's own controllers in place of the model, as docs/benchmarks.md says.`

function readArguments() {
  const text = (value) => ({ type: 'string', default: value })
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: text('5'),
      scale: text('1'),
      'quiet-for': text('10m'),
      'peer-limit': text('15s'),
      scenarios: text(''),
      'stop-after': text('17m'),
      sample: text('36'),
      help: { type: 'boolean' },
    },
  })
  const numbers = {
    rounds: Number(values.rounds),
    sample: Number(values.sample),
    stopAfterMs: milliseconds(values['stop-after']),
    quietMs: milliseconds(values['quiet-for']),
    peerLimitMs: milliseconds(values['peer-limit']),
  }
  const scale = Number(values.scale)
  const unknown = positionals.find((name) => !Object.hasOwn(MEASURES, name))
  if (unknown) throw new Error(`There is no measure "${unknown}".`)
  if (!Object.values(numbers).every((number) => number >= 1))
    throw new Error('Give a count such as 5, and times such as 90s.')
  if (!(scale > 0)) throw new Error('Give a scale such as 0.1.')
  const names = positionals.length ? positionals : Object.keys(MEASURES)
  return {
    names,
    help: values.help,
    options: { ...numbers, scale, scenarios: new RegExp(values.scenarios) },
  }
}

async function describeMachine(names) {
  const parts = [
    `${cpus().length} × ${cpus()[0].model}`,
    `${Math.round(totalmem() / 2 ** 30)} GiB`,
    `Node ${process.version}`,
  ]
  if (names.every((name) => NEED_NO_CLUSTER.includes(name))) return parts.join(', ')
  const commands = {
    'kube-apiserver': ['--version'],
    etcd: ['--version'],
    kubectl: ['version', '--client'],
    flux: ['--version'],
    helm: ['version', '--short'],
  }
  for (const [name, args] of Object.entries(commands)) {
    parts.push(`${name} ${/\d+\.\d+\.\d+/.exec(await output(findProgram(name), args))}`)
  }
  const controllers = findControllers()
  return [...parts, ...(controllers ? [`controllers of Flux ${controllers.release}`] : [])].join(', ')
}

function printTable(rows) {
  const columns = Object.keys(Object.assign({}, ...rows))
  const lines = [columns, columns.map(() => '---'), ...rows.map((row) => columns.map((column) => row[column] ?? ''))]
  for (const cells of lines) console.log(`| ${cells.join(' | ')} |`)
}

/** Prints a measure's table. One that fails says why, and leaves the others to run. */
async function report(name, options) {
  const [load, startedAt] = [loadavg()[0].toFixed(1), performance.now()]
  const heading = () =>
    console.log(`\n## ${name} (${time(performance.now() - startedAt)}, load average ${load} at the start)\n`)
  try {
    const rows = await MEASURES[name](options)
    heading()
    printTable(rows)
  } catch (error) {
    heading()
    console.log(`**Failed:** ${error.stack}`)
    process.exitCode = 1
  }
}

/** One measure at a time, unless it says that the next may `goOn`. */
async function reportAll({ names, options }) {
  const reports = []
  for (const name of names) await new Promise((goOn) => reports.push(report(name, { ...options, goOn }).then(goOn)))
  await Promise.all(reports)
  console.log(`\nThe run took ${(performance.now() / 60_000).toFixed(1)} minutes.`)
}

let chosen
try {
  chosen = readArguments()
} catch (error) {
  console.error(`${error.message}\n\n${USAGE}`)
  process.exit(2)
}
if (chosen.help) {
  console.log(USAGE)
} else {
  // Exiting is what ends the servers.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
  console.log(await describeMachine(chosen.names))
  await reportAll(chosen)
}
