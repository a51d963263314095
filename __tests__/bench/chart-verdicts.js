import { dirname } from 'node:path'
import { parseAllDocuments } from 'yaml'
import { REHEARSALS } from '../rehearsals/index.js'
import { startProcess } from '../support/process.js'
import { findProgram } from '../support/programs.js'
import { rehearseStaged } from '../support/rehearsal/index.js'
import { createBackend } from '../support/stage/backend.js'
import { helmScript } from './charts.js'
import { inParallel } from './figures.js'

const GROUPS = /^(releases|chart-renders):/
const AT_ONCE = 4

/** The releases of the change whose chart comes from the row's repository, which is all that the script can pull. */
function releasesOf({ remote, head }) {
  const files = Object.entries(remote.git.files(head)).filter(([path]) => path.includes('helmrelease-'))
  const releases = files.flatMap(([, text]) => parseAllDocuments(text).map((document) => document.toJS()))
  return releases.filter(({ spec }) => spec.chart?.spec.sourceRef.kind === 'HelmRepository')
}

async function askScript(stage) {
  const helm = await helmScript(stage)
  try {
    for (const { metadata, spec } of releasesOf(stage)) {
      await helm.pull(spec.chart.spec)
      await helm.dryRun(metadata.name, { ...spec.chart.spec, values: spec.values })
    }
    return 'pass'
  } catch {
    return 'fail'
  }
}

/** It exits with 1 for a difference, and with more for an error. */
async function askFluxDiff({ cluster, namespace, workspace, list }) {
  const kubeconfig = await cluster.kubeconfig('admin')
  const options = { cwd: workspace, env: { KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig) } }
  for (const { metadata, spec } of await list('Kustomization')) {
    const args = [
      'diff',
      'kustomization',
      metadata.name,
      '-n',
      namespace,
      `--path=${spec.path}`,
      '--progress-bar=false',
    ]
    if ((await startProcess(findProgram('flux'), args, options).result).exitCode > 1) return 'fail'
  }
  return 'pass'
}

/** All three send only dry runs, so they judge the same staging of each row. */
export async function chartVerdicts({ scenarios: pattern }) {
  const backend = createBackend({ real: true })
  const isScored = ({ title, history, expect, inputs, ownCluster }) =>
    GROUPS.test(title) &&
    pattern.test(title) &&
    history === 'shallow' &&
    expect.class !== 'usage' &&
    !inputs &&
    !ownCluster
  const answers = await inParallel(AT_ONCE, REHEARSALS.filter(isScored).filter(backend.suits), (row) =>
    rehearseStaged(backend, row, async (stage, { report }) => ({
      isHarmful: row.expect.class !== 'none',
      Gate: report.verdict,
      '`helm template` and a dry run': await askScript(stage),
      '`flux diff`': await askFluxDiff(stage),
    })),
  ).finally(backend.stop)

  const [harmful, harmless] = [true, false].map((wanted) => answers.filter(({ isHarmful }) => isHarmful === wanted))
  const right = (list, tool, verdict) => `${list.filter((answer) => answer[tool] === verdict).length} of ${list.length}`
  return Object.keys(answers[0])
    .filter((key) => key !== 'isHarmful')
    .map((tool) => ({
      Tool: tool,
      'Harmful, and red': right(harmful, tool, 'fail'),
      'Harmless, and green': right(harmless, tool, 'pass'),
    }))
}
