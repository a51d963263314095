/** What the rows about images, references and Pod Security share. */
import { configMap, job, layer, release, source, workloadChart } from '../stage/manifests.js'

/** For a row whose pods really run, so that the deploy's rollout can be compared with the rehearsal. */
export const ROLLED_OUT = { pods: {}, deployChecks: 'reconcile,rollout', inputs: { 'retry-window': '3s' } }

export const cronJob = (name, { suspend, ...fields } = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: { name },
  spec: { schedule: '0 0 1 1 *', suspend, jobTemplate: { spec: job(name, '1', fields).spec } },
})

/** An `arrange` for a release whose chart goes from one list of manifests to another. Either may depend on `s`. */
export const upgrade =
  (before, after, plain = []) =>
  async (s) => {
    const unwatched = { install: { disableWait: true }, upgrade: { disableWait: true } }
    const apps = (version, manifests) => {
      const own = typeof manifests === 'function' ? manifests(s) : manifests
      s.remote.charts.publish(workloadChart(version, { manifests: [configMap('of-chart'), ...own] }))
      return [
        source(s.remote.host, 'HelmRepository', { name: 'charts' }),
        release('app', { version, ...unwatched }),
        ...plain,
      ]
    }
    const [base, change] = [apps('1.0.0', before), apps('2.0.0', after)]
    await s.deployed([layer('apps')], { apps: base })
    await s.push({ apps: change })
  }
