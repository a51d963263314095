import { stringify } from 'yaml'
import { ORIGIN } from '../flux/types.js'
import { inNamespace } from './manifests.js'

function filesOf(namespace, [path, content]) {
  if (content === null) return []
  if (typeof content === 'string') return [[path, content]]
  if (!Array.isArray(content)) return Object.entries(content).map(([name, text]) => [`${path}/${name}`, text])
  const manifests = content.map((manifest) => [
    `${path}/${manifest.kind.toLowerCase()}-${manifest.metadata.name.replaceAll(':', '-')}.yaml`,
    stringify(inNamespace(namespace, manifest), { aliasDuplicateObjects: false }),
  ])
  // Git has no empty folders.
  return manifests.length ? manifests : [[`${path}/EMPTY`, '']]
}

/**
 * What a scenario does to its repository. A change maps a path to the manifests of a folder, the files of a folder,
 * the text of a file, or `null` to delete it. Paths that it leaves out stay as they were.
 */
export function repositoryActions(stage) {
  const { remote } = stage
  const trees = new Map()

  /** Commits a change and returns its SHA. Flux is not told. */
  async function commit(change, { branch = 'main', parent = remote.git.tip(branch) ?? remote.git.tip('main') } = {}) {
    const tree = { ...trees.get(parent), ...change }
    const files = Object.fromEntries(Object.entries(tree).flatMap((entry) => filesOf(stage.namespace, entry)))
    const sha = await remote.git.commit(files, { branch, parent })
    trees.set(sha, tree)
    remote.bucket.upload(files)
    return sha
  }

  return {
    commit,
    /** Commits the change that the gate is to judge: the job checks it out. */
    async push(change, options) {
      stage.head = await commit(change, options)
      return stage.head
    },
    /** Publishes a commit as the OCI artifact, and returns its digest. */
    publish(sha = stage.head, { origin = `main@sha1:${sha}` } = {}) {
      const annotations = origin ? { [ORIGIN]: origin } : undefined
      return remote.registry.publish('flux-system', 'latest', remote.git.files(sha), { annotations })
    },
  }
}
