import { STATUS_CODES } from 'node:http'
import { parse, stringify } from 'yaml'
import { digestOf, filesUnder } from '../remote/archives.js'
import { Failure } from './pass.js'

const statusText = (code) => `${code} ${STATUS_CODES[code]}`

function fetchGit({ remote }, { spec }) {
  const { commit, branch = commit ? undefined : 'master' } = spec.ref ?? {}
  const refuse = (cause) => new Failure('GitOperationFailed', `failed to checkout and determine revision: ${cause}`)
  const listing = `unable to list remote for '${spec.url}'`
  if (remote.git.outage === 401) throw refuse(`${listing}: authentication required: `)
  if (remote.git.outage) {
    const request = `"${spec.url}/info/refs?service=git-upload-pack"`
    throw refuse(
      `${listing}: unexpected client error: unexpected requesting ${request} status code: ${remote.git.outage}`,
    )
  }
  const sha = commit ?? remote.git.tip(branch)
  if (!sha) throw refuse(`unable to clone '${spec.url}': couldn't find remote ref "refs/heads/${branch}"`)
  return { revision: `${branch ? `${branch}@` : ''}sha1:${sha}`, files: remote.git.files(sha) }
}

function fetchOci({ remote }, { spec }) {
  const { digest, tag = 'latest' } = spec.ref ?? {}
  const repository = spec.url.split('/').at(-1)
  const found = remote.registry.find(repository, digest ?? tag)
  if (remote.registry.outage || !found) {
    const cause = remote.registry.outage
      ? `GET http://${remote.host}/v2/: unexpected status code ${statusText(remote.registry.outage)}`
      : `GET http://${remote.host}/v2/${repository}/manifests/${digest ?? tag}: MANIFEST_UNKNOWN: manifest unknown`
    throw new Failure('OCIArtifactPullFailed', `failed to determine artifact digest: ${cause}`)
  }
  const revision = digest ?? `${tag}@${found.digest}`
  return {
    revision,
    files: found.files,
    metadata: found.annotations,
    stored: `stored artifact for digest '${revision}'`,
  }
}

function fetchBucket({ remote }, { spec }) {
  if (remote.bucket.outage) {
    const cause = `failed to confirm existence of '${spec.bucketName}' bucket: ${statusText(remote.bucket.outage)}`
    throw new Failure('BucketOperationFailed', cause)
  }
  const revision = remote.bucket.revision()
  return { revision, files: remote.bucket.files(), stored: `stored artifact: revision '${revision}'` }
}

function fetchIndex({ remote }, { spec }) {
  if (remote.charts.outage) {
    const cause = `failed to fetch ${spec.url}/index.yaml : ${statusText(remote.charts.outage)}`
    throw new Failure(
      'Failed',
      `failed to fetch Helm repository index: failed to cache index to temporary file: ${cause}`,
    )
  }
  const charts = remote.charts.all()
  const revision = digestOf(JSON.stringify(charts))
  return { revision, files: charts, stored: `stored artifact: revision '${revision}'` }
}

function pullChart({ remote }, charts, { chart, version = '*' }) {
  const found = charts.findLast((each) => each.name === chart && ['*', each.version].includes(version))
  if (found && remote.charts.downloadOutage) {
    const url = `http://${remote.host}/charts/${chart}-${found.version}.tgz`
    const cause = `failed to download chart for remote reference: failed to fetch ${url} : ${statusText(remote.charts.downloadOutage)}`
    throw new Failure('ChartPullError', `chart pull error: ${cause}`)
  }
  if (found)
    return {
      revision: found.version,
      files: found.files,
      reason: 'ChartPullSucceeded',
      stored: `pulled '${chart}' chart with version '${found.version}'`,
    }
  const cause = `failed to get chart version for remote reference: no '${chart}' chart with version matching '${version}' found`
  throw new Failure('InvalidChartReference', `invalid chart reference: ${cause}`, { stalls: true })
}

function packageChart(sourceFiles, sourceRevision, spec) {
  const files = filesUnder(sourceFiles, spec.chart)
  if (!files['Chart.yaml']) {
    const cause = `invalid chart reference: stat /tmp/helmchart/source/${spec.chart}: no such file or directory`
    throw new Failure('InvalidChartReference', cause, { stalls: true })
  }
  const chart = parse(files['Chart.yaml'])
  if (spec.reconcileStrategy === 'Revision') chart.version += `+${sourceRevision.split(':').at(-1).slice(0, 12)}`
  const stored = `packaged '${chart.name}' chart with version '${chart.version}'`
  return {
    revision: chart.version,
    files: { ...files, 'Chart.yaml': stringify(chart) },
    reason: 'ChartPackageSucceeded',
    stored,
  }
}

function fetchChart(flux, { object, spec, status }) {
  const { kind, name } = spec.sourceRef
  const artifact = flux.referredTo(object, spec.sourceRef)?.status?.artifact
  if (!artifact) throw new Failure('NoSourceArtifact', `no artifact available for ${kind} source '${name}'`)
  const files = flux.artifacts.get(artifact.digest)
  status.observedSourceArtifactRevision = artifact.revision
  return kind === 'HelmRepository' ? pullChart(flux, files, spec) : packageChart(files, artifact.revision, spec)
}

/** For each kind of source, `(flux, pass)` gives `{ revision, files, metadata?, reason?, stored? }` or throws a Failure. */
export const FETCHERS = {
  GitRepository: fetchGit,
  OCIRepository: fetchOci,
  Bucket: fetchBucket,
  HelmRepository: fetchIndex,
  HelmChart: fetchChart,
}
