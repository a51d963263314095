/** What else a new pod template can come to, beside pods that do not run. */
import { canaryState } from './canary.ts'
import type { Workload } from './objects.ts'
import { servicesAfter } from './service.ts'
import type { Surroundings, WorkloadState } from './state.ts'
import { hasNewTemplate, previousTemplate } from './templates.ts'
import { undoneState } from './undo.ts'

/** `state` is that of the workload's own pods. */
export function withTemplateChange(workload: Workload, state: WorkloadState, around: Surroundings): WorkloadState {
  const { revisions, since } = around
  const undone = undoneState(workload, around)
  if (undone) return undone
  if (!hasNewTemplate(workload, revisions, since)) return state
  const ofCanary = canaryState(workload, state, around.neighbours)
  if (ofCanary) return ofCanary

  const previous = previousTemplate(workload, revisions)
  // This is asked while the pods still start, so that the answer does not delay a green.
  const ofServices = servicesAfter(workload, previous, around)
  if (!state.ready || state.warnings?.some(({ code }) => code === 'rollout-held')) return state
  if (state.pods) return ofServices?.ready === false ? ofServices : { ...state, warnings: ofServices?.warnings }
  if (!previous || around.wasReady) return state
  const warning = {
    code: 'rollout-skipped',
    title: 'No pod has run the new template',
    message: `has a new pod template, but no pod has run it: ${state.detail}`,
    advice:
      'It is first tried when it scales up. If Flagger controls it, let the gate read Canaries: their result then decides.',
  } as const
  return { ...state, warnings: [warning] }
}
