import type { VersionChange } from '../../findings.ts'
import { at, listOf, textOf } from '../../repo/values.ts'
import { withVariables } from '../build/unknown.ts'

function versionsIn(object: unknown): VersionChange[] {
  const spec = at(object, 'spec')
  const pod = at(at(spec, 'jobTemplate', 'spec') ?? spec, 'template', 'spec')
  const images = ['initContainers', 'containers']
    .flatMap((field) => listOf(at(pod, field)))
    .map((container) => ({ of: 'image' as const, name: at(container, 'name'), to: at(container, 'image') }))
  const chart = {
    of: 'chart' as const,
    name: at(spec, 'chart', 'spec', 'chart'),
    to: at(spec, 'chart', 'spec', 'version'),
  }
  return [...images, chart].flatMap(({ of, name, to }) =>
    textOf(name) && textOf(to) ? { of, name: String(name), to: withVariables(String(to)) } : [],
  )
}

/** The images and the chart version that differ. */
export function versionChanges(before: unknown, after: unknown): VersionChange[] | undefined {
  const old = versionsIn(before)
  const changed = versionsIn(after)
    .map((version) => ({
      ...version,
      from: old.find(({ of, name }) => of === version.of && name === version.name)?.to,
    }))
    .filter(({ from, to }) => from !== to)
  return changed.length > 0 ? changed : undefined
}
