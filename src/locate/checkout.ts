/** Gives the findings of a deploy their lines, from the checkout, the live layers and the pushed commit's edits. */
import { posix } from 'node:path'
import { parsePatch } from 'diff'
import type { RunContext } from '../context.ts'
import { type Finding, idOf, type ObjectRef } from '../findings.ts'
import { inventoryOf, parseInventoryId } from '../flux/inventory.ts'
import { type FluxObject, isKind, objectId, ownerIdOf, sourceIdOf } from '../flux/objects.ts'
import { append } from '../lists.ts'
import { readCommit } from '../repo/commit.ts'
import { git, headCommit } from '../repo/git.ts'
import { compareOnGitHub } from '../repo/github.ts'
import { lineage, resolveIn } from '../repo/kustomize.ts'
import { pacer } from '../repo/pace.ts'
import { listTree } from '../repo/tree.ts'
import { at, textsOf } from '../repo/values.ts'
import type { Repository } from './definitions.ts'
import { type Edits, editOf } from './edits.ts'
import { lineFinder } from './index.ts'
import { Manifests } from './manifests.ts'
import type { PlacedFinding } from './place.ts'

/** A line is not worth delaying the verdict for any longer. */
const TIME_LIMIT_MS = 2000

/** The edits since the event's base, or else since the first parent. A shallow checkout has neither, but GitHub has. */
async function editsOfPush(context: RunContext): Promise<Edits> {
  const { workspace, baseSha } = context.workflow
  // Node 20 may garbage-collect an `AbortSignal.timeout` that only `AbortSignal.any` holds.
  const tooSlow = new AbortController()
  setTimeout(() => tooSlow.abort(), TIME_LIMIT_MS).unref()
  const signal = AbortSignal.any([context.interrupt, tooSlow.signal])
  const head = await headCommit(workspace, signal)
  const base = head && (baseSha ?? (await readCommit(workspace, head, signal))?.parents[0])
  if (!base) return new Map()
  const options = ['--unified=1', '--relative', '--no-prefix', '--no-color', '--no-ext-diff', '--no-textconv']
  const { code, output } = await git(workspace, ['diff', ...options, '--end-of-options', base, head, '--'], signal)
  if (code === 0) return new Map(parsePatch(output).map(({ newFileName = '', hunks }) => [newFileName, editOf(hunks)]))
  const { files = [] } = (await compareOnGitHub({ ...context, signal }, base, head)) ?? {}
  return new Map(files.map(({ filename, patch = '' }) => [filename, editOf(parsePatch(patch)[0]?.hunks ?? [])]))
}

/** `live` holds the Flux objects by id, and `source` is the id of the source that this repository feeds. */
export async function readCheckout(
  context: RunContext,
  live: Map<string, FluxObject>,
  source: string,
): Promise<Repository> {
  // The findings of a run that timed out still deserve their lines.
  const listing = listTree(context.workflow.workspace, context.settings, pacer(context.interrupt))
  const [{ files: allFiles, read }, edits] = await Promise.all([listing, editsOfPush(context)])
  const builtFrom = new Manifests(read).builtFrom(allFiles)
  const folders = [...new Set(allFiles.flatMap((file) => lineage(file).slice(1)))]

  function filesOf(id: string): string[] | undefined {
    const layer = live.get(id)
    const { path = '', sourceRef } = layer?.spec ?? {}
    // The paths of a layer on another source are those of another repository.
    if (!layer || (sourceIdOf(layer) !== source && sourceRef?.kind !== 'ExternalArtifact')) return undefined
    // An artifact may have been made from a subfolder, and the checkout may lie below the workspace.
    const wanted = resolveIn('.', `./${path}`)
    const isExact = sourceRef?.kind === 'GitRepository' && folders.includes(wanted)
    const roots = isExact ? [wanted] : folders.filter((folder) => `/${folder}`.endsWith(`/${wanted}`))
    const parts = ['.', ...textsOf(at(layer, 'spec', 'components'))]
    const files = roots.flatMap((root) => parts.flatMap((part) => [...builtFrom(posix.join(root, part, '.'))]))
    return files.length > 0 && (isExact || wanted !== '.') ? [...new Set(files)] : undefined
  }

  const holders = new Map<string, string[]>()
  for (const layer of live.values()) {
    if (layer.kind !== 'Kustomization' || layer.spec?.kubeConfig) continue
    for (const entry of inventoryOf(layer)) append(holders, idOf(parseInventoryId(entry)), objectId(layer))
  }
  function layersOf(ref: ObjectRef): string[] {
    const object = live.get(idOf(ref))
    return [...textsOf(object && ownerIdOf(object)), ...(holders.get(idOf(ref)) ?? [])]
  }
  const pathOf = (id: string) =>
    isKind(id, 'Kustomization') && live.has(id) ? (live.get(id)?.spec?.path ?? '') : undefined
  return { read, edits, allFiles, filesOf, layersOf, pathOf }
}

export async function withLocations(
  context: RunContext,
  findings: PlacedFinding[],
  live: Map<string, FluxObject>,
  source: string,
): Promise<Finding[]> {
  const wanted = findings.map(({ places = [] }) => places)
  const locate = async () => wanted.map(lineFinder(await readCheckout(context, live, source)))
  // A deploy is judged without a checkout too, and its findings then have no lines.
  const locations = wanted.flat().length > 0 ? await locate().catch(() => []) : []
  return findings.map(({ places: _places, ...it }, index) => ({ ...it, location: it.location ?? locations[index] }))
}
