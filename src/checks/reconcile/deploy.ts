import { type FluxObject, sourceIdOf } from '../../flux/objects.ts'
import type { Ending } from './follow.ts'
import type { Judge } from './judge.ts'
import type { Narrator } from './narrator.ts'
import type { Tracked } from './tracked.ts'
import type { Rules } from './view.ts'

/** A deploy as it stood when the wait ended. */
export interface Followed {
  rules: Rules
  judge: Judge
  narrator: Narrator
  ending: Ending
}

/** The selected Kustomizations on the source. */
export function kustomizationsOf({ judge: { board, world } }: Followed): Tracked[] {
  return [...board.steps].flatMap(([id, { role }]) =>
    role === 'layer' && id.startsWith('Kustomization/') ? (world.objects.get(id) ?? []) : [],
  )
}

/** A layer on a generated artifact keeps its revision through commits that don't touch it. */
export const sharesRevisions = ({ rules }: Followed, layer: FluxObject): boolean => sourceIdOf(layer) === rules.source
