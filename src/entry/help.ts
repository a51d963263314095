import { isSwitch } from '../settings/flags.ts'
import { INPUTS, type Input } from '../settings/inputs.ts'
import { oneLine, toggle } from '../settings/values.ts'

/** The flags that are not inputs of the action. */
export const COMMAND_FLAGS = {
  json: { value: toggle, help: 'Print the JSON report instead of text' },
  help: { value: toggle, help: 'Show this help' },
  version: { value: toggle, help: 'Show the version' },
} satisfies Record<string, Input>

export const EXPLAIN_FLAGS = {
  kind: {
    value: oneLine('kind', 'the kind of a Flux object'),
    default: 'Kustomization',
    help: 'Kind of the object that failed',
  },
  reason: { value: oneLine('reason', 'the reason of a condition'), help: 'Reason of its Ready condition' },
  'retry-also': INPUTS['retry-also'],
  json: { value: toggle, help: 'Print JSON instead of text' },
  help: COMMAND_FLAGS.help,
} satisfies Record<string, Input>

function describe(flags: Record<string, Input>): string {
  const entries = Object.entries(flags).map(([name, { value, help, default: preset }]) => {
    const placeholder = value.placeholder && (isSwitch(value) ? ` [${value.placeholder}]` : ` <${value.placeholder}>`)
    return `  --${name}${placeholder}${preset ? `  (default: ${preset})` : ''}\n        ${help}`
  })
  return entries.join('\n')
}

export const commandHelp = (): string => `Says whether a change really deployed after a Flux reconcile.

Usage:
  flux-deploy-gate [flags]
  flux-deploy-gate explain --kind <kind> --reason <reason> [--json] < message

Examples:
  flux-deploy-gate --checks files     Check this folder, with no cluster
  flux-deploy-gate --checks render    Show what this branch would change, with no cluster
  flux-deploy-gate --checks rehearse  Try this folder against the cluster
  flux-deploy-gate --context prod     Judge the deploy of HEAD

Checks:
  files      gates, labels, delete-policies, unreferenced
  cluster    reconcile, prune, rollout, retired
  (no group) render, rehearse

Flags (a list takes commas, or its flag several times):
${describe({ ...INPUTS, ...COMMAND_FLAGS })}

Exit codes: 0 pass, 1 fail, 2 bad usage or set-up.
`

export const explainHelp = (): string => `Says whether a Flux failure is transient, real or waiting, and what to do.

Usage:
  flux-deploy-gate explain --kind <kind> --reason <reason> [--json] < message

Flags:
${describe(EXPLAIN_FLAGS)}
`
