import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { structuredPatch } from 'diff'
import { output } from '../programs.js'
import { readBody } from '../servers.js'

const data = (content) => [`data ${Buffer.byteLength(content)}\n`, content, '\n']

/** These go where a file's text would. Only Flux's own controllers know what they mean. */
export const symlink = (target) => `symlink to ${target}`
export const submodule = (sha) => `submodule at ${sha}`

function entryOf([name, text]) {
  const [, target, sha] = /^(?:symlink to (.+)|submodule at (\w+))$/.exec(text) ?? []
  if (sha) return `M 160000 ${sha} ${name}\n`
  return [`M ${target ? 120000 : 100644} inline ${name}\n`, ...data(target ?? text)]
}

/** As GitHub gives it, with no header. */
const patchOf = (before = '', after = '') =>
  structuredPatch('', '', String(before), String(after), '', '', { context: 3 })
    .hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldLines ? oldStart : 0},${oldLines} +${newLines ? newStart : 0},${newLines} @@`,
      ...lines,
    ])
    .join('\n')

/** A bare repository in `folder`. Its commits are real, and their files are also kept in memory for the model. */
export async function createRepository(folder) {
  const path = join(folder, 'platform.git')
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: '1' }
  const git = (args, options) => output('git', args, { env, cwd: path, ...options })
  const commits = new Map()
  const branches = new Map()
  await git(['init', '--bare', '--template=', '--initial-branch=main', path], { cwd: folder })

  /** Commits exactly `files`, and moves `branch` there even if that loses commits. */
  async function commit(files, { branch = 'main', parent = branches.get(branch) } = {}) {
    const parts = [
      `commit refs/heads/${branch}\nmark :1\ncommitter Test <test@example.com> now\n`,
      data(`Change ${commits.size}`),
      parent ? `from ${parent}\n` : '',
      'deleteall\n',
      ...Object.entries(files).map(entryOf),
      '\nget-mark :1\n',
    ]
    const stdin = Buffer.concat(parts.flat().map((part) => Buffer.from(part)))
    const sha = (await git(['fast-import', '--quiet', '--force', '--date-format=now'], { stdin })).trim()
    commits.set(sha, { files, parent })
    branches.set(branch, sha)
    return sha
  }

  /** Checks a commit out, with every branch's history or, like actions/checkout, with none. */
  async function checkOut(target, sha, { shallow }) {
    if (shallow) {
      await git(['init', '--template=', target])
      await git(['fetch', '--no-auto-gc', '--depth=1', `file://${path}`, sha], { cwd: target })
    } else {
      await git(['clone', '--template=', '--shared', '--no-checkout', path, target])
    }
    await git(['checkout', '--detach', sha], { cwd: target })
  }

  const lineOf = (sha) => (sha ? [sha, ...lineOf(commits.get(sha).parent)] : [])

  /** What GitHub's compare API says, or nothing if it would not know one of the two. */
  function compare(...refs) {
    const [base, head] = refs.map((ref) => branches.get(ref) ?? ref)
    if (!commits.has(base) || !commits.has(head)) return undefined
    const ahead = lineOf(head).filter((sha) => !lineOf(base).includes(sha))
    const behind = !lineOf(head).includes(base)
    const status = ahead.length ? (behind ? 'diverged' : 'ahead') : behind ? 'behind' : 'identical'
    const [before, after] = [base, head].map((sha) => commits.get(sha).files)
    const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name])
    return {
      status,
      ahead_by: ahead.length,
      commits: ahead.reverse().map((sha) => ({ sha, parents: [{ sha: commits.get(sha).parent }] })),
      files: changed.map((filename) => ({ filename, patch: patchOf(before[filename], after[filename]) })),
    }
  }

  /** Git's smart HTTP protocol. */
  async function serve(request, response, url) {
    const variables = {
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: '1',
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers['content-type'] ?? '',
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
    }
    const body = await readBody(request)
    const options = { env: { ...env, ...variables }, encoding: 'buffer', maxBuffer: Infinity }
    const backend = execFile('git', ['http-backend'], options, (_error, reply) => {
      const end = reply.indexOf('\r\n\r\n')
      const lines = String(reply.subarray(0, end)).split('\r\n')
      const { Status = '200', ...headers } = Object.fromEntries(lines.filter(Boolean).map((line) => line.split(': ')))
      response.writeHead(Number.parseInt(Status, 10), headers).end(reply.subarray(end + 4))
    })
    backend.stdin.on('error', () => {}).end(body)
  }

  return {
    commit,
    checkOut,
    compare,
    serve,
    tip: (branch) => branches.get(branch),
    files: (sha) => commits.get(sha)?.files,
  }
}
