/**
 * What source-controller leaves out of an artifact. Its patterns are those of .gitignore, except that each file is
 * judged by itself: a later `!` brings back a file whose folder is ignored.
 */
import { readFileSync } from 'node:fs'
import { posix } from 'node:path'
import picomatch from 'picomatch/posix.js'
import type { Files } from './files.ts'

const ALWAYS = ['.git/', '.gitignore', '.gitmodules', '.gitattributes']
/** Any rule of one's own switches these off. */
const BY_DEFAULT = [
  ...['*.jpg', '*.jpeg', '*.gif', '*.png', '*.wmv', '*.flv', '*.tar.gz', '*.zip'],
  ...['.github/', '.circleci/', '.travis.yml', '.gitlab-ci.yml', 'appveyor.yml', '.drone.yml', 'cloudbuild.yaml'],
  ...['codeship-services.yml', 'codeship-steps.yml', '.goreleaser.yml', '.sops.yaml', '.flux.yaml'],
]

interface Rule {
  /** The folder of its .sourceignore, with a final slash. */
  folder: string
  matches(names: string[], isFolder: boolean): boolean
  includes: boolean
}

/** Go's globs have `*`, `?`, classes and escapes. All else that picomatch gives a meaning is escaped. */
function nameMatcher(glob: string): (name: string) => boolean {
  if (!/[*?[\\]/.test(glob)) return (name) => name === glob
  const escaped = glob.replace(/\\(.)|\[.+?\]|[^\w*?.-]/gu, (token, literal = token) =>
    /^\[.|^\w$|^[^ -~]/.test(literal) ? literal : `\\${literal}`,
  )
  const pattern = picomatch.makeRe(escaped, { dot: true, literalBrackets: false, fastpaths: false })
  return (name) => pattern.test(name)
}

function ruleOf(line: string, folder = ''): Rule {
  const text = line.replace(/^!/, '').replace(/(?<![\\ ]) +$/, '')
  const onlyFolders = text.endsWith('/')
  const glob = text.replace(/\/$/, '')
  const isAnchored = glob.includes('/')
  const globs = (isAnchored ? glob : `**/${glob.replace(/\*+/g, '*')}`).split('/').filter(Boolean)
  const steps = globs.flatMap((step, index) =>
    // To Flux, two stars within a name match nothing.
    step === '**'
      ? []
      : { isName: step.includes('**') ? () => false : nameMatcher(step), atAnyDepth: globs[index - 1] === '**' },
  )

  /** After `**`, Flux takes the first name that fits, and tries no other. */
  function matches(names: string[], isFolder: boolean): boolean {
    let next = 0
    for (const { isName, atAnyDepth } of steps) {
      while (atAnyDepth && next < names.length && !isName(names[next] as string)) next++
      if (next === names.length || !isName(names[next++] as string)) return false
    }
    return next > 0 && (!onlyFolders || isFolder || next < names.length)
  }
  return { folder, matches, includes: line.startsWith('!') }
}

const rulesIn = (text: string, folder?: string): Rule[] =>
  text
    .split(/\r?\n/)
    .filter((line) => line.trim() !== '' && !line.startsWith('#'))
    .map((line) => ruleOf(line, folder))

/** `ignore` is the source's `spec.ignore`. */
export function ignoreTest(files: Files, ignore = ''): (path: string, isFolder?: boolean) => boolean {
  const own = [...files]
    .filter(([path]) => posix.basename(path) === '.sourceignore')
    .sort(([a], [b]) => a.length - b.length)
    // Flux does not decode the file, so a byte order mark spoils its first pattern.
    .flatMap(([path, { disk }]) => rulesIn(readFileSync(disk, 'utf8'), path.replace(/[^/]*$/, '')))
    .concat(rulesIn(ignore))
  const rules = [...rulesIn((own.length > 0 ? ALWAYS : [...ALWAYS, ...BY_DEFAULT]).join('\n')), ...own]
  return (path, isFolder = false) => {
    const names = path.split('/')
    const applies = ({ folder, matches }: Rule) =>
      path.startsWith(folder) && matches(folder ? path.slice(folder.length).split('/') : names, isFolder)
    return rules.findLast(applies)?.includes === false
  }
}
