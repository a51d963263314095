import { digestOf } from './archives.js'

const MODIFIED = new Date('2026-01-01')

const etagOf = (text) => digestOf(text).slice(-32)
const xml = (response, status, body) => response.writeHead(status, { 'content-type': 'application/xml' }).end(body)

/** As much of S3 as source-controller reads. */
export function createBucket() {
  let files = {}

  function serve(_request, response, url) {
    const key = decodeURIComponent(url.pathname.split('/').slice(2).join('/'))
    if (!key) {
      const entries = Object.entries(files).map(
        ([name, text]) =>
          `<Contents><Key>${name}</Key><ETag>"${etagOf(text)}"</ETag><Size>${Buffer.byteLength(text)}</Size>` +
          `<LastModified>${MODIFIED.toISOString()}</LastModified></Contents>`,
      )
      return xml(
        response,
        200,
        `<ListBucketResult><IsTruncated>false</IsTruncated>${entries.join('')}</ListBucketResult>`,
      )
    }
    const text = files[key]
    if (text === undefined) return xml(response, 404, '<Error><Code>NoSuchKey</Code></Error>')
    const headers = { etag: `"${etagOf(text)}"`, 'last-modified': MODIFIED.toUTCString() }
    response.writeHead(200, { ...headers, 'content-length': Buffer.byteLength(text) }).end(text)
  }

  return {
    serve,
    files: () => files,
    upload(next) {
      files = next
    },
    /** The revision that source-controller gives these files. */
    revision: () =>
      digestOf(
        Object.keys(files)
          .sort()
          .map((name) => `${name} ${etagOf(files[name])}\n`)
          .join(''),
      ),
  }
}
