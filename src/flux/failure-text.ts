/**
 * Separates a message's own words from the names and values that it quotes. Messages are untrusted and reach 32 kB, so in the failure
 * modules a pattern's repeat is either bounded or stops where the next match could start: time stays linear.
 */

const KIND = '[A-Z][A-Za-z0-9-]{0,62}'
const NAMESPACE = '(?:[a-z0-9-]{1,63}/)?'
const RBAC_OBJECT = String.raw`(?:Cluster)?Role(?:Binding)?/${NAMESPACE}[^/\n]{1,253}?`

/** Pattern source for `Kind/namespace/name` or `Kind/name`. Only RBAC names may hold spaces and punctuation. */
export const OBJECT = String.raw`(?:${RBAC_OBJECT}|${KIND}/${NAMESPACE}[^\s/;,\]]{1,253})`

const EVENT_PREFIX = /^\s*\(combined from similar events\): /
const HELM_LOGS = /\n[ \t]*Last Helm logs:/
const CHANGE_LINE = new RegExp(String.raw`\n${OBJECT} (?:created|configured|unchanged|deleted|skipped)(?=\n|$)`, 'g')
/** Through Flux 2.8 an event's text is used as a format string, which turns `%d` into `%!d(MISSING)`. */
const GARBLED = /%!(?:\(NOVERB\)|([\s\S])\((?:MISSING|BADINDEX)\))/g

/** The message without what events and controllers put around the error. */
export function errorText(message: string): string {
  const [error = ''] = message.replaceAll('\r\n', '\n').split(HELM_LOGS, 1)
  return error.replace(EVENT_PREFIX, '').replace(GARBLED, '%$1').replace(CHANGE_LINE, '').trim()
}

// A quote opens and closes only at a word's edge, so an apostrophe or a stray quote hides nothing.
// Kustomize nests whole errors in `err='…'`, which is therefore no quotation.
const QUOTED = /(?<![\w\\])"(?:[^"\\\n]|\\.)*"(?!\w)|(?<![^\s([])'[^'\n]*'(?!\w)|(?<![^\s([])`[^`\n]*`(?!\w)/g

/** Blanks what stands between quotes. Every position stays where it was. */
export const blankQuotes = (text: string): string =>
  text.replace(QUOTED, (quoted) => `${quoted[0]}${'_'.repeat(quoted.length - 2)}${quoted[0]}`)

const WORDS_WITH_SLASH = /^\(?(?:i\/o|net\/http|install\/upgrade\/rollback)\)?:?$/

/** The error's own words: every quoted value, object name, path, URL and chart becomes `_`. */
export function ownWords(text: string): string {
  return blankQuotes(text)
    .replace(/(["'`])_*\1/g, '_')
    .replace(/\S+/g, (word) => {
      if (!/[/@]/.test(word) || WORDS_WITH_SLASH.test(word)) return word
      return /[:,]$/.test(word) ? `_${word.at(-1)}` : '_'
    })
    .replace(/\s+/g, ' ')
}

/** The variable that a build under strict substitution failed on. */
export const unsetVariableIn = (message: string): string | undefined =>
  /variable not set \(strict mode\): "(\w+)"/.exec(message)?.[1]
