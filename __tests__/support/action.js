import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { PROJECT, removeFolder, temporaryFolder, writeFiles } from './files.js'
import { startProcess } from './process.js'

const NODE = process.env.GATE_NODE || process.execPath
// Nothing can listen on port 0, so a call that no test expected fails without reaching anyone.
const NO_GITHUB = 'http://127.0.0.1:0'

const DECLARED_INPUTS = parse(readFileSync(join(PROJECT, 'action.yml'), 'utf8')).inputs

const unescapeCommand = (text) => text.replace(/%(0D|0A|3A|2C|25)/g, (code) => decodeURIComponent(code))

/** Every workflow command that the runner would obey in this output, in either of its two syntaxes. */
export function parseCommands(output) {
  return output.split(/\r\n|\r|\n/).flatMap((line) => {
    const match = /^\s*::([\w-]+)(?: (.*?))?::(.*)$/s.exec(line) ?? /##\[([\w-]+)(?: (.*?))?\](.*)$/s.exec(line)
    if (!match) return []
    const pairs = [...(match[2] ?? '').matchAll(/(\w+)=([^,]*)/g)].map(([, key, text]) => [key, unescapeCommand(text)])
    return { command: match[1], properties: Object.fromEntries(pairs), message: unescapeCommand(match[3]) }
  })
}

function annotationsOf(commands) {
  return commands
    .filter(({ command }) => ['error', 'warning', 'notice'].includes(command))
    .map(({ command, message, properties: { line, ...rest } }) => ({
      severity: command,
      message,
      ...rest,
      ...(line && { line: Number(line) }),
    }))
}

function parseOutputs(text) {
  const entries = text.matchAll(/^([\w-]+)(?:<<(.+)\r?\n([\s\S]*?)\r?\n\2|=(.*))$/gm)
  return Object.fromEntries([...entries].map(([, name, , block, inline]) => [name, block ?? inline]))
}

/** The runner sets a variable for every declared input, using the manifest's default where the workflow gives none. */
function inputVariables(inputs) {
  const defaults = Object.entries(DECLARED_INPUTS).map(([name, input]) => [name, String(input.default ?? '')])
  const values = { ...Object.fromEntries(defaults.filter(([, value]) => !value.includes('${{'))), ...inputs }
  const given = Object.entries(values).filter(([, value]) => value !== undefined)
  return Object.fromEntries(given.map(([name, value]) => [`INPUT_${name.toUpperCase()}`, String(value)]))
}

function createSandbox({ files = {}, workspace, homeFiles = {} }) {
  const root = temporaryFolder()
  const sandbox = { root, home: join(root, 'home'), temp: join(root, 'temp') }
  sandbox.workspace = workspace ?? join(root, 'workspace')
  for (const folder of Object.values(sandbox)) mkdirSync(folder, { recursive: true })
  writeFiles(sandbox.workspace, files)
  writeFiles(sandbox.home, homeFiles)
  return sandbox
}

function launch(entry, args, sandbox, { env, stdin, nodeArgs = [] }, collect) {
  const base = { PATH: process.env.PATH, HOME: sandbox.home, TMPDIR: sandbox.temp, GITHUB_API_URL: NO_GITHUB }
  const variables = { ...base, GIT_CONFIG_NOSYSTEM: '1', ...env }
  if (new URL(variables.GITHUB_API_URL).hostname !== '127.0.0.1') throw new Error('GITHUB_API_URL must be on loopback')
  const options = { env: variables, cwd: sandbox.workspace, stdin }
  const child = startProcess(NODE, [...nodeArgs, join(PROJECT, 'dist', entry), ...args], options)
  const result = child.result.then(collect).finally(() => removeFolder(sandbox.root))
  return { ...child, workspace: sandbox.workspace, result }
}

/**
 * Starts dist/index.js as the runner would, inheriting only PATH.
 * Options: `inputs`, `files` (written to the workspace), `workspace` (an existing folder), `homeFiles`,
 * `event` (`{ name, payload }`), `env` and `nodeArgs`. Returns `{ result, logged(pattern), kill(signal), log() }`.
 */
export function startAction({ inputs = {}, event = { name: 'push' }, env, ...options } = {}) {
  const sandbox = createSandbox(options)
  const payload = { repository: { full_name: 'acme/platform', default_branch: 'main' }, ...event.payload }
  writeFiles(sandbox.root, { 'event.json': JSON.stringify(payload), output: '', summary: '' })
  const runner = {
    CI: 'true',
    GITHUB_ACTIONS: 'true',
    GITHUB_WORKSPACE: sandbox.workspace,
    GITHUB_REPOSITORY: 'acme/platform',
    GITHUB_WORKFLOW: 'deploy',
    GITHUB_JOB: 'deploy',
    GITHUB_RUN_ID: '1',
    GITHUB_EVENT_NAME: event.name,
    GITHUB_EVENT_PATH: join(sandbox.root, 'event.json'),
    GITHUB_OUTPUT: join(sandbox.root, 'output'),
    GITHUB_STEP_SUMMARY: join(sandbox.root, 'summary'),
    RUNNER_TEMP: sandbox.temp,
  }
  return launch(
    'index.js',
    [],
    sandbox,
    { ...options, env: { ...runner, ...inputVariables(inputs), ...env } },
    (run) => {
      const commands = parseCommands(`${run.stdout}\n${run.stderr}`)
      const annotations = annotationsOf(commands)
      const ofSeverity = (wanted) => annotations.filter(({ severity }) => severity === wanted)
      const outputs = parseOutputs(readFileSync(runner.GITHUB_OUTPUT, 'utf8'))
      return {
        ...run,
        commands,
        annotations,
        errors: ofSeverity('error'),
        warnings: ofSeverity('warning'),
        notices: ofSeverity('notice'),
        outputs,
        summary: readFileSync(runner.GITHUB_STEP_SUMMARY, 'utf8'),
        report: existsSync(outputs.report ?? '') ? JSON.parse(readFileSync(outputs.report, 'utf8')) : undefined,
      }
    },
  )
}

/** Starts dist/cli.js. It takes `stdin` and the options of `startAction` but `inputs` and `event`. */
export function startCli(args, options = {}) {
  const withReport = (run) => (args.includes('--json') && run.stdout ? { ...run, report: JSON.parse(run.stdout) } : run)
  return launch('cli.js', args, createSandbox(options), options, withReport)
}

export const runAction = (options) => startAction(options).result
export const runCli = (args, options) => startCli(args, options).result
