/** The judged layers, and what the deploy changed through each. */
import { idOf } from '../../findings.ts'
import { type FluxObject, type KubeEvent, refOfId, sourceIdOf, timeOf } from '../../flux/objects.ts'
import { read } from '../../flux/reading.ts'
import { type LayerChanges, type LayerEvidence, type LayerSighting, UNCHANGED } from '../changes/evidence.ts'
import { isReleasing, releaseChanges, snapshotsOf } from '../changes/helm-release.ts'
import { digestsOf, kustomizationChanges } from '../changes/kustomization.ts'
import type { Period } from '../changes/period.ts'
import { removedLayerChanges } from '../changes/removed-layer.ts'
import type { LayerUpdate } from '../follow.ts'
import type { Collections } from './collections.ts'

/** So many layers have lists of their own. Further ones share theirs, or requests would grow with the fleet. */
const MOST_SEPARATE = 4
/** A shared search covers the whole cluster, so layers that are known to have changed keep their own for longer. */
const MOST_SEARCHED = 40

export interface FollowedLayer extends Omit<LayerSighting, 'object'> {
  /** Absent for a removed layer that was never seen. */
  object?: FluxObject
  isRemoved?: boolean
  /** It changes whenever the layer may have written its objects again. */
  occasion: string
  /** How many layers had been found to have changed, once this one was. */
  crowd?: number
  result: LayerChanges
}

function occasionOf(object: FluxObject): string {
  const { status, metadata } = object
  if (object.kind === 'HelmRelease') return [isReleasing(object), snapshotsOf(object)[0]?.version].join()
  // A retry, or a pass with new variables, writes again at the same revision.
  const pass = [read(object).phase, status?.lastHandledReconcileAt, status?.history?.[0]?.digest]
  return [status?.lastAttemptedRevision, metadata.generation, ...pass].join()
}

/** Whether the deploy had yet to reach a layer, as it was then. */
function precedes(layer: FluxObject, period: Period): boolean {
  const { lastAttemptedRevision, history } = layer.status ?? {}
  if (layer.kind === 'HelmRelease') return !(timeOf(history?.[0]?.lastDeployed) > period.since)
  if (sourceIdOf(layer) === period.source) return !period.includes(lastAttemptedRevision)
  // A generated artifact's revision says nothing of the commit.
  return read(layer).phase === 'ready' && timeOf(history?.[0]?.lastReconciled) < period.since
}

export class ChangedLayers {
  readonly byId = new Map<string, FollowedLayer>()
  readonly #collections: Collections
  /** Which releases asked whether an object has changed. */
  readonly #askers = new Map<string, Set<string>>()
  readonly #changed = new Set<string>()
  readonly #eventNamespaces = new Set<string>()
  #examined = 0

  constructor(collections: Collections) {
    this.#collections = collections
  }

  see({ id, object, history }: LayerUpdate, period: Period, now: number): void {
    const known = this.byId.get(id)
    const { applied, phase } = read(object)
    const hasWritten = object.kind === 'HelmRelease' || applied || phase === 'failed'
    const occasion = hasWritten ? occasionOf(object) : (known?.occasion ?? '')
    this.byId.set(id, {
      result: UNCHANGED,
      ...known,
      id,
      object,
      before: known ? known.before : [object, history.firstSeen].find((it) => precedes(it, period)),
      occasion,
      seenAt: known?.occasion === occasion ? known.seenAt : now,
    })
  }

  /** Returns whether that is news. */
  remove(id: string, last: FluxObject | undefined, now: number): boolean {
    const known = this.byId.get(id)
    if (known?.isRemoved) return false
    this.byId.set(id, { id, object: last, isRemoved: true, occasion: 'removed', seenAt: now, result: UNCHANGED })
    return true
  }

  /** Decides, for all that are about to be examined together, whether they are too many for lists of their own. */
  plan(ids: string[], period: Period, now: number): void {
    const due = ids.flatMap((id) => {
      const layer = this.byId.get(id)
      if (layer?.object?.kind !== 'Kustomization' || layer.crowd !== undefined || layer.isRemoved) return []
      const digests = digestsOf({ ...layer, object: layer.object }, period, now)
      return typeof digests === 'number' || digests.changed === 'no' ? [] : [layer]
    })
    this.#examined += due.length
    for (const layer of due) layer.crowd = this.#examined
  }

  /** Returns the other layers that this concerns. */
  examine(layer: FollowedLayer, period: Period, now: number, hasFluxEnded: boolean): string[] {
    const { id, object } = layer
    this.#collections.begin(id)
    const evidence = this.#evidence(layer, period, now, hasFluxEnded)
    const rule = object?.kind === 'HelmRelease' ? releaseChanges : kustomizationChanges
    const result =
      layer.isRemoved || !object ? removedLayerChanges(id, object, evidence) : rule({ ...layer, object }, evidence)
    layer.result = result.isSilent ? { ...layer.result, pending: result.pending, recheckAt: result.recheckAt } : result
    const { changes, mayHaveChanged = [] } = layer.result
    const news = [...changes.map((change) => change.object), ...mayHaveChanged]
      .map(idOf)
      .filter((it) => it !== id && !this.#changed.has(it))
    for (const changed of news) this.#changed.add(changed)
    return news.flatMap((changed) => [...(this.#askers.get(changed) ?? [])])
  }

  #evidence(
    { id, object, crowd = 0, occasion }: FollowedLayer,
    period: Period,
    now: number,
    hasFluxEnded: boolean,
  ): LayerEvidence {
    const { group, kind, namespace, name } = refOfId(id)
    const collections = this.#collections
    const isShared = crowd > MOST_SEPARATE
    const sharesSearch = crowd > (object?.status?.history ? MOST_SEARCHED : MOST_SEPARATE)
    return {
      period,
      now,
      events: () => {
        // Without a history every layer must be asked, and in a fleet that would be a list for each namespace.
        const isTooMany = !this.#eventNamespaces.has(namespace) && this.#eventNamespaces.size >= MOST_SEPARATE
        if (isShared && isTooMany && !object?.status?.history) return { items: [] }
        this.#eventNamespaces.add(namespace)
        const fieldSelector = `involvedObject.kind=${kind}${isShared ? '' : `,involvedObject.name=${name}`}`
        return collections.read<KubeEvent>(id, { group: '', kind: 'Event', namespace, fieldSelector, isShared })
      },
      labelled: (wanted, isFinal) => {
        const shared = {
          ...wanted,
          namespace: undefined,
          labelSelector: `${group}/name`,
          occasion: String(hasFluxEnded),
        }
        const list = sharesSearch ? collections.read(id, { ...shared, metadataOnly: true, isShared }) : undefined
        // An account may be allowed its own namespaces only.
        if (sharesSearch && !(list?.refusal && wanted.namespace)) return list
        const labelSelector = `${group}/name=${name},${group}/namespace=${namespace}`
        return collections.read(id, { ...wanted, labelSelector, metadataOnly: true, once: isFinal, occasion })
      },
      mayHaveChanged: (changed) => {
        this.#askers.set(changed, (this.#askers.get(changed) ?? new Set()).add(id))
        return this.#changed.has(changed)
      },
    }
  }
}
