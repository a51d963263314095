import type { Metadata, Resource } from '../../kube/cluster.ts'
import type { RetiredEntry } from './list.ts'

/** A retired object that the cluster still has. */
export interface Survivor extends RetiredEntry {
  resource: Resource
  metadata: Metadata
  /** The `context` input, which a pasted command needs in order to reach the same cluster. */
  kubeContext?: string
  /** This run has deleted it. */
  swept?: boolean
}
