export interface Line {
  indent: number
  code: string
  /** From its `#` on. */
  comment: string
}

/** Parts each line into code and comment. Block scalars are data and come out empty, but for inline patches. */
export function splitLines(text: string): Line[] {
  let dataIndent = Infinity
  let section = ''
  return text.split('\n').map((raw) => {
    const indent = raw.search(/\S/)
    if (indent < 0 || indent > dataIndent) return { indent, code: '', comment: '' }
    const start = commentStart(raw)
    const code = raw.slice(0, start).trim()
    if (indent === 0 && /^\w/.test(code)) section = code
    const opensData = /(^|\s)[|>][-+\d]{0,2}$/.test(code) && !/^patches|^(common)?(annotations|metadata)/i.test(section)
    dataIndent = opensData ? indent : Infinity
    return { indent, code, comment: raw.slice(start) }
  })
}

function commentStart(line: string): number {
  let quote = ''
  for (let index = 0; index < line.length; index++) {
    const character = line[index] as string
    const before = line[index - 1] ?? ' '
    if (quote === '"' && character === '\\') index++
    else if (quote) quote = character === quote ? '' : quote
    else if (character === '#' && /[\s"']/.test(before)) return index
    else if (`"'`.includes(character) && /[\s[{,]/.test(before) && line.includes(character, index + 1)) {
      quote = character
    }
  }
  return line.length
}
