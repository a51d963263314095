/** GitHub's Markdown, built so that untrusted text stays text: no markup, link, image, mention or formula. */

import { shorten } from '../words.ts'
import { plain } from './text.ts'

const NAMED_ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' }
// An underscore inside a word is no emphasis.
const MARKUP = /[&<>\\`*[\]|~$#]|(?<![a-z\d])_|_(?![a-z\d])/gi
// GitHub makes links, mentions, references and emoji of these even when they are escaped, but never inside code.
const ACTIVE_WORD = /@|:\/\/|www\.|#\d|\bgh-\d|:[a-z_+-][\w+-]*:/i

const entity = (character: string) => NAMED_ENTITIES[character] ?? `&#${character.charCodeAt(0)};`
const escaped = (text: string) => text.replace(MARKUP, entity)

function span(text: string): string {
  if (text === '') return ''
  if (!/[`<>|]|\]\(|\\$/.test(text)) return `\`${text}\``
  // Markdown is still read inside the tag, so whatever starts an automatic link is broken up too.
  const safeText = escaped(text).replace(/:(?=\/\/)|(?<=www)\./gi, entity)
  return `<code>${safeText.replaceAll('@', '@<wbr>')}</code>`
}

export const code = (text: string, length = 300): string => span(shorten(plain(text), length))

function word(text: string): string {
  if (!ACTIVE_WORD.test(text)) return escaped(text)
  const [, opening = '', middle = '', closing = ''] = /^([("']{0,3})(.*?)([)"'.,;]{0,3})$/.exec(text) ?? []
  return `${opening}${span(middle)}${closing}`
}

/** Sentences for any place in a line. Words in `backticks` become code. */
export function prose(text: string, length = 2000): string {
  const parts = shorten(plain(text), length).split(/(?<=(?:^|\s)\(?)`([^`\s][^`]*)`(?=[.,;:)]{0,2}(?:\s|$))/)
  const rendered = parts.map((part, index) => (index % 2 ? span(part) : part.replace(/\S+/g, word))).join('')
  // At the start of a line these characters would open a list or a horizontal rule.
  return rendered.replace(/^[-+=]|(?<=^\d+)[.)]/, entity)
}

export const row = (cells: (string | number)[]): string => `| ${cells.join(' | ')} |`

export const table = (headings: string[], rows: string[]): string =>
  [row(headings), row(headings.map(() => '---')), ...rows].join('\n')

export const blocks = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n')

/** Code for the label of a fold, where Markdown is not read. */
export const htmlCode = (text: string): string => `<code>${escaped(shorten(plain(text), 150))}</code>`

/** The lines must have passed `verbatim`. The fence is longer than any run of backticks in them. */
export function fenced(language: string, lines: string[]): string {
  const text = lines.join('\n')
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1)
  return `${fence}${language}\n${text}\n${fence}`
}

/** `label` must be our own text, or come from `htmlCode`. */
export const folded = (label: string, body: string): string =>
  blocks(`<details><summary>${label}</summary>`, body, '</details>')

/** A number of bytes, spent on items in the order of their importance. */
export class ByteBudget {
  #bytes: number

  constructor(bytes: number) {
    this.#bytes = bytes
  }

  get bytes(): number {
    return this.#bytes
  }

  /** Renders items until one does not fit. */
  take<Item>(items: Item[], render: (item: Item, index: number) => string): string[] {
    const taken: string[] = []
    for (const [index, item] of items.entries()) {
      const text = render(item, index)
      const size = Buffer.byteLength(text) + '\n\n'.length
      if (size > this.#bytes) break
      this.#bytes -= size
      taken.push(text)
    }
    return taken
  }
}

export const leftOut = (number: number): string | false =>
  number > 0 && `${number} more did not fit here. The JSON report (the output \`report\`) has them all.`
