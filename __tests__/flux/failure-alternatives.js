/** Takes a pattern apart, so that a test can ask for a sample of each of its alternatives. */

const TOKEN = /\\.|\[(?:\\.|[^\]\\])*\]|\((?:\?(?:[:=!]|<[=!]))?|\)\??|./gs

/** A group is its opening and closing text, and its branches. A branch is a list of tokens and groups. */
function parse(tokens, open = '') {
  const branches = [[]]
  while (tokens.length > 0) {
    const token = tokens.shift()
    if (token.startsWith(')')) return { open, close: token, branches }
    if (token === '|') branches.push([])
    else branches.at(-1).push(token.startsWith('(') ? parse(tokens, token) : token)
  }
  return { open, close: '', branches }
}

const print = (part) =>
  part.branches
    ? `${part.open}${part.branches.map((branch) => branch.map(print).join('')).join('|')}${part.close}`
    : part

function pin({ branches }) {
  return branches.flatMap((branch) => {
    const withOnePinned = branch.flatMap((part, index) => {
      const choices = part.open === '(?:' ? pin(part) : []
      return choices.length > 1 ? choices.map((choice) => branch.with(index, `(?:${choice})`)) : []
    })
    return (withOnePinned.length > 0 ? withOnePinned : [branch]).map((parts) => parts.map(print).join(''))
  })
}

/** One pattern for each side of each `|`, at any depth, which matches only by way of that side. */
export const alternativesOf = ({ source, flags }) =>
  pin(parse(source.match(TOKEN))).map((alternative) => new RegExp(alternative, flags))
