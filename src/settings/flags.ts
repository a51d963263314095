import { parseArgs } from 'node:util'
import { UsageError } from '../usage-error.ts'
import { boolean, booleanOrAuto, toggle, type Value } from './values.ts'

const SHORT_FLAGS = new Map([
  ['-h', '--help'],
  ['-v', '--version'],
  ['-V', '--version'],
])

export const isSwitch = (value: Value<unknown>) => value === boolean || value === booleanOrAuto || value === toggle

export const isOn = (flag: string | undefined): boolean => toggle.parse(flag ?? '') === true

/**
 * Reads flags into the text that the action would be given. A repeated list adds a line, and a switch may go without
 * its value. Reading goes on after a mistake, so that `--json` and `--help` are honoured wherever they stand.
 */
export function readFlags<Name extends string>(
  args: string[],
  known: Record<Name, { value: Value<unknown> }>,
): { flags: Partial<Record<Name, string>>; error?: UsageError } {
  const spelledOut = args.map((arg) => SHORT_FLAGS.get(arg) ?? arg)
  // With no options declared, each value is a token of its own, and a flag can never swallow the next flag.
  const { tokens } = parseArgs({ args: spelledOut, strict: false, tokens: true })
  const flags: Partial<Record<Name, string>> = {}
  let problem: string | undefined

  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index]
    if (token?.kind === 'positional') problem ??= `The argument ${JSON.stringify(token.value)} belongs to no flag.`
    if (token?.kind !== 'option') continue

    const next = tokens[index + 1]
    let text = token.value
    if (text === undefined && next?.kind === 'positional') {
      text = next.value
      index++
    }
    if (!Object.hasOwn(known, token.name)) {
      problem ??= `There is no flag ${token.rawName}.`
      continue
    }
    const name = token.name as Name
    const { value } = known[name]
    if (text === undefined && !isSwitch(value)) {
      problem ??= `The flag --${name} needs a value. It accepts ${value.accepts}.`
      continue
    }
    if (value === toggle && text !== undefined && toggle.parse(text) === undefined) {
      problem ??= `The flag --${name} takes no value, but is followed by ${JSON.stringify(text)}.`
      text = undefined
    }
    flags[name] = value.repeatable && flags[name] ? `${flags[name]}\n${text}` : (text ?? 'true')
  }

  if (!problem) return { flags }
  return { flags, error: new UsageError('input-invalid', problem, 'Run flux-deploy-gate --help to see the flags.') }
}
