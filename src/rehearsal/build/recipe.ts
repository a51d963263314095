/**
 * All that decides what a layer builds: its spec, variables and files. layers.ts makes one for the base and one for
 * the change, and builder.ts builds each distinct one.
 */
import type { ReportedFailure } from '../../flux/failure-errors.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { at, type Mapping } from '../../repo/values.ts'
import type { Artifact } from '../source/artifacts.ts'
import { type Inputs, inputsOf } from './inputs.ts'
import { hasStandIn } from './stand-ins.ts'
import { type ConfigMapReader, type Variables, variablesOf } from './variables.ts'

export const BUILD_FIELDS = [
  ...['targetNamespace', 'namePrefix', 'nameSuffix', 'patches', 'images', 'components', 'ignoreMissingComponents'],
  ...['buildMetadata', 'commonMetadata', 'postBuild', 'decryption', 'kubeConfig'],
]

export interface Recipe {
  layer: FluxObject
  /** The fields of the layer's spec that affect its build. */
  spec: Mapping
  inputs: Inputs
  variables: Variables
  artifact: Artifact
  /** Two recipes with the same key give the same result. */
  key: string
  /** This is `key` without `spec.decryption`, which does not affect what flux prints. */
  outputKey: string
}

/** A build that failed, in Flux's words, or one that we can't make, with the reason. */
export type NoBuild = { failure: ReportedFailure } | { skipped: string }

const sortedKeys = (_key: string, value: unknown) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value

export async function recipeOf(layer: FluxObject, artifact: Artifact, read: ConfigMapReader): Promise<Recipe> {
  const spec = Object.fromEntries(BUILD_FIELDS.map((field) => [field, at(layer.spec, field)]))
  const inputs = inputsOf(layer, artifact.contents)
  const variables = await variablesOf(spec, read)
  const files = [...inputs.files].map(([path, { disk }]) => `${path}\0${disk}`).sort()
  const { decryption, ...built } = spec
  const facts = [objectId(layer), built, variables, { ...inputs, files }, artifact.failure]
  const outputKey = JSON.stringify(facts, sortedKeys)
  return {
    layer,
    spec,
    inputs,
    variables,
    artifact,
    outputKey,
    key: outputKey + JSON.stringify(decryption, sortedKeys),
  }
}

/** Why a recipe fails or must be skipped, where that is known without running flux. */
export function resultWithoutBuild({ layer, inputs, variables, artifact }: Recipe): NoBuild | undefined {
  const failed = (reason: string, message: string, kind = 'Kustomization') => ({ failure: { kind, reason, message } })
  if (artifact.failure) return failed('BuildFailed', artifact.failure, 'ArtifactGenerator')
  if (typeof (layer.spec?.path ?? '') !== 'string')
    return failed('ArtifactFailed', 'kustomization path not found: `spec.path` is not a string')
  if (hasStandIn(inputs.folder)) return { skipped: "its path has a variable that can't be read" }
  if (inputs.refusal) return failed('BuildFailed', `kustomize build failed: ${inputs.refusal}`)
  const submodule = [...inputs.files.values()].find((file) => file.folder)
  if (submodule) return { skipped: `the submodule ${submodule.name} is not checked out, and could not be fetched` }
  if (inputs.incomplete) return { skipped: 'it reads files that come from another source' }
  if (inputs.hasHiddenPaths) {
    return {
      skipped:
        "the settings of its kustomize plugins are remote or patched, so they could name any of the runner's files",
    }
  }
  if (!inputs.exists) {
    return failed('ArtifactFailed', `kustomization path not found: stat ${inputs.folder}: no such file or directory`)
  }
  const { missing } = variables
  if (!missing) return undefined
  return failed('BuildFailed', `substitute from 'ConfigMap/${missing}' error: configmaps "${missing}" not found`)
}
