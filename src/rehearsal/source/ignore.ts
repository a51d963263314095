/**
 * What source-controller leaves out of an artifact. Its patterns are those of .gitignore, except that each file is
 * judged by itself: a later `!` brings back a file whose folder is ignored.
 */
import { posix } from 'node:path'
import { type Files, readFile } from './files.ts'

const ALWAYS = ['.git/', '.gitignore', '.gitmodules', '.gitattributes']
/** Any rule of one's own switches these off. */
const BY_DEFAULT = [
  ...['*.jpg', '*.jpeg', '*.gif', '*.png', '*.wmv', '*.flv', '*.tar.gz', '*.zip'],
  ...['.github/', '.circleci/', '.travis.yml', '.gitlab-ci.yml', 'appveyor.yml', '.drone.yml', 'cloudbuild.yaml'],
  ...['codeship-services.yml', 'codeship-steps.yml', '.goreleaser.yml', '.sops.yaml', '.flux.yaml'],
]
const WILDCARDS: Record<string, string> = { '*': '[^/]*', '?': '[^/]' }
/** An escaped character, a class of them, a run of stars, or any other. */
const TOKEN = /\\.|\[\^?(?:a-[a-z]|A-[A-Z]|[01]-[1-9]|[\w.])+\]|\*+|./g

function patternOf(token: string): string {
  if (token.length > 2 && token.startsWith('[')) return token
  return WILDCARDS[token[0] as string] ?? token.slice(-1).replace(/\W/, '\\$&')
}

interface Rule {
  /** The folder of its .sourceignore, with a final slash. */
  domain: string
  pattern: RegExp
  includes: boolean
}

function ruleOf(line: string, domain = ''): Rule {
  const text = line.replace(/^!/, '').trimEnd()
  const glob = text.replace(/\/(\*\*)?$/, '')
  const steps = (text.slice(0, -1).includes('/') ? glob : `**/${glob}`).split('/').filter(Boolean)
  const stepPattern = (step: string) => (step === '**' ? '(?:[^/]+/)*' : `${step.replace(TOKEN, patternOf)}/`)
  // Paths are tested with a slash at the end, and folders with two.
  const pattern = new RegExp(`^${steps.map(stepPattern).join('')}${text.endsWith('/') ? '.' : ''}`)
  return { domain, pattern, includes: line.startsWith('!') }
}

const rulesIn = (text: string, domain?: string): Rule[] =>
  text
    .split(/\r?\n/)
    .filter((line) => /[^\s/!]/.test(line) && !line.startsWith('#'))
    .map((line) => ruleOf(line, domain))

/** `ignore` is the source's `spec.ignore`. The path of a folder ends in a slash. */
export function ignoreTest(files: Files, ignore = ''): (path: string) => boolean {
  const own = [...files]
    .filter(([path]) => posix.basename(path) === '.sourceignore')
    .sort(([a], [b]) => a.length - b.length)
    .flatMap(([path, file]) => rulesIn(readFile(file), path.replace(/[^/]*$/, '')))
    .concat(rulesIn(ignore))
  const rules = [...rulesIn((own.length > 0 ? ALWAYS : [...ALWAYS, ...BY_DEFAULT]).join('\n')), ...own]
  return (path) => {
    const matches = ({ domain, pattern }: Rule) =>
      path.length > domain.length && path.startsWith(domain) && pattern.test(`${path.slice(domain.length)}/`)
    return rules.findLast(matches)?.includes === false
  }
}
