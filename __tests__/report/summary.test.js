import fc from 'fast-check'
import { marked } from 'marked'
import { describe, expect, test } from 'vitest'
import { code, prose } from '../../src/report/markdown.ts'
import { graphOf } from '../../src/report/summary/graph.ts'
import { renderSummary } from '../../src/report/summary/index.ts'
import { finding, gate, layer, report, reportQuoting, times } from './samples.js'

const id = (name) => layer(name).id
const summaryOf = (fields) => renderSummary(report(fields), true).markdown
const unfolded = (markdown) => markdown.replace(/<\/summary>.*?<\/details>/gs, '')
const tagsOf = (markdown) => marked.parse(markdown).match(/<(?!\/?(code|wbr)>)[^>]*>/g)

const HOSTILE = [
  '<img src=x onerror=alert(1)>',
  '</details></code><h1>Deployed</h1><!--',
  '\n\n# Deployed\n```\n',
  'a | b \\| c \\',
  '![x](https://example.com/x) [y]: https://example.com',
  'www.example.com a@example.com <https://example.com>',
  '`a` `` ` *b* __c__ ~~d~~',
  'a@b(`c` `<b>`',
  '```',
  '````\r~~~ </summary>',
  '- item',
  '1. item',
  '---',
  '> [!NOTE]',
  '"]-->x["%%{init:{}}%% $$x$$ fa:fa-car',
]

describe('a failed deploy', () => {
  const markdown = summaryOf({
    findings: [
      finding({
        cause: 'build-failed',
        evidence: ['missing "web.yaml"'],
        blocked: [id('web')],
        location: { file: 'apps/kustomization.yaml', line: 3 },
      }),
    ],
    layers: [
      layer('infra'),
      layer('web', 'blocked', { dependsOn: [id('apps')], attempts: 0 }),
      layer('apps', 'failed', { dependsOn: [id('infra')], attempts: 2, detail: 'BuildFailed' }),
    ],
    gates: [gate()],
    files: { read: 41, skipped: 2 },
  })

  test('opens with the verdict', () => {
    expect(markdown).toMatch(/^### ❌ This change did not deploy: Kustomization\/flux-system\/apps failed to build\.\n/)
  })

  test.each([
    '`apps/kustomization.yaml:3` · code `reconcile-failed` · cause `build-failed`',
    '> `missing "web.yaml"`',
    '**Next:** Fix the kustomization.',
    '**Blocked by it:** `Kustomization/flux-system/web`',
    'Layers: 1 failed, 1 blocked, 1 ready',
    '```mermaid',
    '| `Kustomization/flux-system/apps` | ❌\u00a0failed | 2 | BuildFailed |',
    '2026-08-02<br>at 7 days | **2026-08-09**<br>at 14 days',
    '41 files read, 2 skipped',
  ])('shows %s without a click', (text) => expect(unfolded(markdown)).toContain(text))

  test('folds the healthy layer', () => {
    expect(markdown).toContain('| `Kustomization/flux-system/infra` | ✅\u00a0ready | 1 | 4.2s |')
    expect(unfolded(markdown)).not.toContain('Kustomization/flux-system/infra')
  })
})

test('a healthy deploy folds its graph too', () => {
  const markdown = summaryOf({ revisionReady: true, layers: [layer('apps')] })
  expect(markdown).toContain('```mermaid')
  expect(unfolded(markdown)).not.toContain('mermaid')
})

describe('size', () => {
  const layers = times(1000, (index) => layer(`team-${index}`, index === 999 ? 'failed' : 'ready'))

  test('1,000 layers are all listed, and the failed one is all that is unfolded', () => {
    const markdown = summaryOf({ findings: [finding()], layers })
    expect(markdown.match(/^\| `Kustomization/gm)).toHaveLength(1000)
    expect(unfolded(markdown).match(/team-\d+/g)).toEqual(['team-999', 'team-999'])
  })

  test('2,000 findings are all listed', () => {
    const { markdown, listed } = renderSummary(report({ findings: times(2000, (n) => finding({ message: `#${n}` })) }))
    expect(listed.error).toBe(2000)
    expect(markdown).toContain('#1999')
    expect(unfolded(markdown).length).toBeLessThan(3000)
  })

  test.each([1_000_000, 62_000])('the worst text stays within %i bytes, and says what is left out', (limit) => {
    const worst = reportQuoting('<@日|'.repeat(2000))
    const many = (items, length) => times(length, () => items[0])
    const huge = {
      findings: many(worst.findings, 5000),
      layers: many(worst.layers, 3000),
      gates: many(worst.gates, 900),
      changes: times(10_000, (n) => ({
        ...worst.changes[0],
        notConfirmed: undefined,
        notRehearsed: `${n}${worst.source}`,
      })),
      changesIncomplete: many(worst.changesIncomplete, 500),
    }
    const { markdown, listed } = renderSummary({ ...worst, ...huge }, false, limit)
    expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(limit)
    expect(listed.error).toBeGreaterThan(0)
    expect(markdown).toMatch(/Changes: 10000 changed.*Not rehearsed.*may be incomplete/s)
    expect(markdown).toContain(`${5000 - listed.error} more did not fit`)
  })
})

describe('untrusted text', () => {
  const structure = tagsOf(renderSummary(reportQuoting('x'), false).markdown)

  test.each(HOSTILE)('%j adds no element to the page', (text) => {
    expect(tagsOf(renderSummary(reportQuoting(text), false).markdown)).toEqual(structure)
  })

  test('nor does any mix of markup', () => {
    const piece = fc.constantFrom(...'`*_~[]()<>|\\&#!@:-=+.1a "$', 'www.', 'http://', '<b>', '\n', 'a@b.c', '``')
    const property = fc.property(fc.string({ unit: piece, maxLength: 14 }), (text) => {
      expect(tagsOf(`${prose(`${text}a`)}\n\n${code(`a${text}`)}`)).toEqual(['<p>', '</p>', '<p>', '</p>'])
    })
    fc.assert(property, { seed: 1, numRuns: 3000 })
  })

  test.each([
    ['ask @octocat.', 'ask `@octocat`.'],
    ['see #12 (https://example.com)', 'see `#12` (`https://example.com`)'],
    [':tada: $x$', '`:tada:` &#36;x&#36;'],
    ['set `retry-window`, or my_name', 'set `retry-window`, or my_name'],
  ])('%s is written %s', (text, markdown) => expect(prose(text)).toBe(markdown))

  test.each(HOSTILE)('%j stays a label in the diagram', (text) => {
    expect(graphOf([layer(text)]).split('\n')[2]).toMatch(/^ {2}n0\["([a-z\d/?…-]|#4[56];)+"\]:::ready$/i)
  })
})

describe('the diagram', () => {
  const drawn = (layers) => graphOf(layers).match(/(?<=^ {2})(?!classDef).*/gm)

  test('draws dependencies solid, parents dotted and releases round', () => {
    const parent = id('root')
    const release = layer('', 'failed', { id: 'HelmRelease/flux-system/db', parent: id('apps') })
    const layers = [layer('root', 'ready', { parent }), layer('crds', 'ready', { parent })]
    expect(
      drawn([...layers, layer('apps', 'ready', { parent, dependsOn: [id('crds'), id('gone')] }), release]),
    ).toEqual([
      'n0["root"]:::ready',
      'n1["crds"]:::ready',
      'n2["apps"]:::ready',
      'n3(["db<br>failed"]):::failed',
      'n0 -.-> n1',
      'n1 --> n2',
      'n2 -.-> n3',
    ])
  })

  test('of a large deploy keeps the cause and what it stands on, and counts the rest', () => {
    const teams = times(998, (n) => layer(`t${n}`, n < 600 ? 'blocked' : 'ready', { dependsOn: [id('infra')] }))
    const lines = drawn([...teams, layer('crds'), layer('infra', 'failed', { dependsOn: [id('crds')] })])
    expect(lines.filter((line) => line.includes(':::'))).toEqual([
      'n0["infra<br>failed"]:::failed',
      ...times(3, (n) => `n${n + 1}["t${n}<br>blocked"]:::blocked`),
      'n4["crds"]:::ready',
      'more_blocked[["597 more blocked"]]:::blocked',
      'more_ready[["398 more ready"]]:::ready',
    ])
    expect(lines).toContain('n0 --> more_blocked')
  })
})
