/** Runs `flux build`. It writes into the folder that it builds, so each layer gets a copy of its files. */
import { randomUUID } from 'node:crypto'
import { copyFileSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { FLUX_GROUPS } from '../../flux/objects.ts'
import { GIT_VARIABLES, NETWORK_PROTOCOLS } from '../../repo/git.ts'
import { isOnPath, runProgram } from '../../repo/program.ts'
import { UsageError } from '../../usage-error.ts'
import { shorten } from '../../words.ts'
import { type Printed, parseOutput } from './output.ts'
import type { Recipe } from './recipe.ts'
import { needsBuildBeforeSubstituting, substitutions, withoutUnknownOperations } from './variables.ts'

/** flux also builds any Kustomization that it finds on this source, unchecked. So no file may know its name. */
const SOURCE = { kind: 'GitRepository', namespace: 'flux-deploy-gate', name: randomUUID() }
const SUBSTITUTE = `${FLUX_GROUPS.Kustomization}/substitute`
/** A dry run asks no cluster. Should one ever try, it finds no credentials, and a port where nothing can listen. */
const NO_CLUSTER = ['--dry-run', `--kubeconfig=${devNull}`, '--server=https://127.0.0.1:0']

/**
 * Kustomize hands a remote base's `ref` to `git fetch` as it stands, and a remote base may name others that we never
 * see. This script comes before git on flux's PATH.
 */
const GIT_GUARD = `#!/bin/sh
[ "$1" = fetch ] && for argument; do
  case $argument in --depth=1) ;; -*) echo "the ref of a remote base may not start with a dash" >&2; exit 1 ;; esac
done
PATH=\${PATH#*:} exec git "$@"
`

export interface FluxOptions {
  scratch: string
  signal: AbortSignal
  /** An unset variable is an error. */
  strict: boolean
}

export function requireFlux(): void {
  if (isOnPath('flux')) return
  throw new UsageError(
    'flux-missing',
    'The checks render and rehearse build with the flux program, which is not on PATH.',
    'Add a step that uses fluxcd/flux2/action before this one, or install it from https://fluxcd.io/flux/installation/.',
  )
}

async function flux(args: string[], signal: AbortSignal, cwd: string) {
  mkdirSync(join(cwd, 'bin'))
  writeFileSync(join(cwd, 'bin/git'), GIT_GUARD, { mode: 0o755 })
  const env = {
    PATH: [join(cwd, 'bin'), process.env.PATH].join(delimiter),
    KUBECONFIG: devNull,
    GIT_ALLOW_PROTOCOL: NETWORK_PROTOCOLS,
    GIT_TERMINAL_PROMPT: '0',
    // Remote bases are cloned into the temporary folder, and must go with ours.
    TMPDIR: cwd,
  }
  const result = await runProgram('flux', args, { cwd, inherit: GIT_VARIABLES, env, signal })
  signal.throwIfAborted()
  // Some malformed manifests make kustomize panic, such as one whose labels are a list.
  const panic = /^panic: .*(?=[\s\S]*sigs\.k8s\.io\/kustomize\/)/m.exec(result.stderr)?.[0]
  if (panic) return { ...result, stderr: `✗ kustomize build failed: recovered from kustomize build ${panic}` }
  // Anything else is a crash, or a program that is too old, and says nothing of the change.
  if (result.code === 0 || /✗ (?!unknown (flag|command))/.test(result.stderr)) return result
  throw new UsageError(
    'flux-missing',
    `The flux on PATH could not build. ${shorten(result.stderr.trim(), 300)}`,
    'Install a current release of it.',
  )
}

const kustomization = (metadata: object, spec: object) => ({
  apiVersion: `${FLUX_GROUPS.Kustomization}/v1`,
  kind: 'Kustomization',
  metadata,
  spec: { ...spec, sourceRef: SOURCE },
})

/** Copies a layer's files into `root`, and gives the Kustomization that builds them there. */
function stage(recipe: Recipe, scratch: string, root: string) {
  const { layer, spec, inputs, variables } = recipe
  const place = (path: string) => join(scratch, root, path)
  const folders = [inputs.folder, ...inputs.folders, ...[...inputs.files.keys()].map(dirname)]
  for (const folder of new Set(folders)) mkdirSync(place(folder), { recursive: true })
  for (const [path, { disk }] of inputs.files) {
    const text = inputs.rewritten.get(path)
    if (text === undefined) copyFileSync(disk, place(path))
    else writeFileSync(place(path), text)
  }
  const { namespace, name } = layer.metadata
  const postBuild = spec.postBuild && { substitute: substitutions(variables, spec, inputs.files) }
  // Common metadata is no part of the digest, and is added afterwards.
  return kustomization(
    { namespace, name },
    { ...spec, commonMetadata: undefined, postBuild, path: join(root, inputs.folder) },
  )
}

/** Gives the objects of these layers, or flux's error. */
export async function runBuild(recipes: Recipe[], options: FluxOptions): Promise<Printed[] | string> {
  const ready: Recipe[] = []
  for (const recipe of recipes) {
    const { variables, spec, inputs } = recipe
    const next = needsBuildBeforeSubstituting(variables, spec, inputs)
      ? await buildWithoutVariables(recipe, options)
      : recipe
    if (typeof next === 'string') return next
    ready.push(next)
  }
  return buildTogether(ready, options)
}

/**
 * Gives a recipe that only substitutes, in what the layer builds. Editing its files instead would change the hashes in
 * the names of generated objects.
 */
async function buildWithoutVariables(recipe: Recipe, options: FluxOptions): Promise<Recipe | string> {
  const { postBuild, ...spec } = recipe.spec
  const printed = await buildTogether([{ ...recipe, spec }], options)
  if (typeof printed === 'string') return printed
  const texts = printed.map(({ object: { metadata }, text }) => {
    const isDisabled = [metadata.labels, metadata.annotations].some((it) => it?.[SUBSTITUTE] === 'disabled')
    return isDisabled ? text : withoutUnknownOperations(text, recipe.variables)
  })
  const file = { name: 'built.yaml', disk: join(mkdtempSync(join(options.scratch, 'built-')), 'built.yaml') }
  writeFileSync(file.disk, texts.join('---\n'))
  const inputs = {
    ...recipe.inputs,
    folder: '.',
    folders: [],
    files: new Map([[file.name, file]]),
    rewritten: new Map(),
  }
  return { ...recipe, spec: { postBuild }, inputs }
}

/** Builds one layer, or several as the children of a made-up parent, in one run of flux. */
async function buildTogether(recipes: Recipe[], { scratch, signal, strict }: FluxOptions): Promise<Printed[] | string> {
  const folder = mkdtempSync(join(scratch, 'build-'))
  const layers = recipes.map((recipe, index) => stage(recipe, folder, `artifact-${index}`))
  const [only] = layers.length === 1 ? layers : []
  const top = only ?? kustomization({ namespace: SOURCE.namespace, name: SOURCE.name }, { path: 'parent' })
  const { namespace, name } = top.metadata as typeof SOURCE
  writeFileSync(join(folder, 'layer.json'), JSON.stringify(top))
  mkdirSync(join(folder, 'parent'))
  writeFileSync(join(folder, 'parent/layers.yaml'), layers.map((layer) => JSON.stringify(layer)).join('\n---\n'))

  const args = [
    ...['build', 'kustomization', ...NO_CLUSTER, `--namespace=${namespace}`, '--kustomization-file=layer.json'],
    `--path=${(top.spec as { path?: string }).path}`,
    `--strict-substitute=${strict}`,
    ...(only ? [] : ['--recursive', `--local-sources=${SOURCE.kind}/${SOURCE.namespace}/${SOURCE.name}=${folder}`]),
    ...['--', name],
  ]
  const { code, stdout, stderr } = await flux(args, signal, folder)
  if (code === 0) return parseOutput(stdout).slice(only ? 0 : layers.length)
  // Warnings come before the error.
  return stderr
    .slice(stderr.indexOf('✗') + 1)
    .replaceAll(`${folder}/artifact-0/`, '')
    .replaceAll(`${folder}/artifact-0`, '.')
    .replaceAll(`${folder}/`, '')
    .replace(/( <nil>)*\s*$/, '')
    .trim()
}
