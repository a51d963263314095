import charts from './charts.js'
import children from './children.js'
import config from './config.js'
import controllers from './controllers.js'
import faults from './faults.js'
import layers from './layers.js'
import lines from './lines.js'
import patience from './patience.js'
import places from './places.js'
import prune from './prune.js'
import releases from './releases.js'
import reruns from './reruns.js'
import retries from './retries.js'
import revisions from './revisions.js'
import rollouts from './rollouts/index.js'
import secrets from './secrets.js'
import sources from './sources.js'
import statusWrites from './status-writes.js'
import verdicts from './verdicts.js'
import warnOnly from './warn-only.js'

// The slowest scenario is among the faults, so they start first.
const GROUPS = {
  faults,
  verdicts,
  retries,
  layers,
  prune,
  sources,
  revisions,
  releases,
  charts,
  config,
  children,
  reruns,
  places,
  lines,
  secrets,
  ...rollouts,
  patience,
  'warn-only': warnOnly,
  'status writes': statusWrites,
  controllers,
}

/**
 * The table, with a row for each Flux release that a scenario names. `trueVerdict` is whether the change really
 * deployed, by which any tool can be scored. It is absent where the scenario is only about the gate or its inputs.
 */
export const SCENARIOS = Object.entries(GROUPS).flatMap(([group, scenarios]) =>
  scenarios.flatMap((scenario) =>
    [scenario.flux].flat().map((flux) => ({
      ...scenario,
      flux,
      title: `${group}${flux ? ` (Flux ${flux})` : ''}: ${scenario.name}`,
      trueVerdict: scenario.aboutTheGate || scenario.expect.class === 'usage' ? undefined : scenario.expect.verdict,
    })),
  ),
)
