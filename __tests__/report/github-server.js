import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { listen, sendJson } from '../support/servers.js'

export const BOT = { login: 'github-actions[bot]', type: 'Bot' }

/**
 * GitHub's issue comments for acme/platform, on loopback. `user` owns the token.
 * `intercept(request, reply)` may answer in its place, or hang, by returning true.
 */
export async function startGitHub({ comments = [], user = BOT, intercept } = {}) {
  const requests = []
  const server = createServer(async (incoming, response) => {
    const { pathname: path, searchParams } = new URL(incoming.url, url)
    const sent = await text(incoming)
    const request = { method: incoming.method, path, authorization: incoming.headers.authorization }
    const { body } = sent ? JSON.parse(sent) : {}
    const reply = (status, json, headers) => {
      sendJson(response, status, json, headers)
      return true
    }
    requests.push(request)
    if (intercept?.(request, reply)) return

    if (path === '/user') return user === BOT ? reply(403, { message: 'Not for integrations' }) : reply(200, user)
    if (body?.length > 65_536) return reply(422, { message: 'Body is too long' })
    const [, issue, id] = /^\/repos\/acme\/platform\/issues\/(?:(\d+)\/comments|comments\/(\d+))$/.exec(path) ?? []
    const existing = comments.find((comment) => comment.id === Number(id))
    if (request.method === 'PATCH' && existing) return reply(200, Object.assign(existing, { body }))
    if (!issue) return reply(404, { message: 'Not Found' })
    if (request.method === 'POST') {
      comments.push({ id: comments.length + 1, issue: Number(issue), user, body })
      return reply(201, comments.at(-1))
    }
    const [page, size] = [searchParams.get('page') ?? 1, searchParams.get('per_page') ?? 30].map(Number)
    const listed = comments.filter((comment) => comment.issue === Number(issue))
    const link = `<${url}${path}?per_page=${size}&page=${page + 1}>; rel="next"`
    reply(200, listed.slice((page - 1) * size, page * size), listed.length > page * size && { link })
  })
  const { port, stop } = await listen(server)
  const url = `http://127.0.0.1:${port}`
  onTestFinished(stop)
  return { url, comments, requests }
}
