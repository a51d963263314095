import { parse, stringify } from 'yaml'
import { archiveOf, digestOf } from './archives.js'

/** A chart repository. Its `login`, as `user:password`, is asked of every request. */
export function createChartRepository() {
  const charts = []
  const fileOf = ({ name, version }) => `${name}-${version}.tgz`

  function index() {
    const entries = {}
    for (const chart of charts) {
      const { name, version, archive, url = fileOf(chart) } = chart
      const entry = { apiVersion: 'v2', name, version, urls: [url], digest: digestOf(archive).slice(7) }
      entries[name] = [...(entries[name] ?? []), entry]
    }
    return stringify({ apiVersion: 'v1', entries }, { indentSeq: false })
  }

  function serve({ headers }, response, url) {
    const { login, downloadOutage } = repository
    if (login && headers.authorization !== `Basic ${btoa(login)}`) return response.writeHead(401).end()
    if (url.pathname.endsWith('/index.yaml')) return response.end(index())
    if (downloadOutage) return response.writeHead(downloadOutage).end()
    const chart = charts.find((each) => url.pathname.endsWith(`/${fileOf(each)}`))
    response.writeHead(chart ? 200 : 404).end(chart?.archive)
  }

  /** `url` is where the index says that the chart is, and `archive` is served in place of the packed files. */
  function publish(files, { url, archive } = {}) {
    const metadata = parse(files['Chart.yaml'])
    charts.push({ ...metadata, files, url, archive: archive ?? archiveOf(files, `${metadata.name}/`) })
  }

  const repository = { serve, publish, all: () => charts.map(({ archive: _archive, ...chart }) => chart) }
  return repository
}
