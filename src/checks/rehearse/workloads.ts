/** The findings about images, references and Pod Security. */
import { type CheckName, type Finding, idOf, type Location, type ObjectRef, type Wording } from '../../findings.ts'
import { groupBy } from '../../lists.ts'
import { withVariables } from '../../rehearsal/build/stand-ins.ts'
import type { MissingReference, ReferenceProblem } from '../../rehearsal/compare/workload-references.ts'
import type { ImageProblem } from '../../rehearsal/try/images.ts'
import type { PodProblem, UncheckedPods } from '../../rehearsal/try/pod-security.ts'
import { someOf } from '../../words.ts'

export type Problem = ReferenceProblem | ImageProblem | PodProblem

const NAMED = 5

/** The object that would suffer, which need not be the changed one. */
function sufferer(problem: Problem): ObjectRef {
  if ('user' in problem) return problem.user
  if ('service' in problem) return problem.service
  return 'workload' in problem ? problem.workload : problem.object
}

/** Problems have the same key if one fix would end them. */
function fixKey(problem: Problem): string {
  if ('target' in problem) return [problem.code, idOf(problem.target), problem.key].join()
  if ('image' in problem) return [problem.code, problem.image].join()
  return [
    problem.code,
    idOf('service' in problem ? problem.service : problem.object),
    'port' in problem && problem.port,
  ].join()
}

function referenceWording(problem: MissingReference, who: string, one: string): Wording {
  const { code, object, user, target, key, removed, supplier } = problem
  const what = key === undefined ? idOf(target) : `the key ${key} of ${idOf(target)}`
  if (problem.comesTooLate) {
    return {
      title: `${one} is a hook that would run before ${what} exists`,
      message: `No pod of ${who} could start without ${what}, which Helm creates only after that hook has ended.`,
      advice: `Make ${what} a hook too, with a lower \`helm.sh/hook-weight\`, or make this one a post hook.`,
    }
  }
  const fate = removed ? 'this change removes' : supplier ? 'may not exist' : 'would not exist'
  const isRoute = code === 'backend-missing'
  const harm = isRoute
    ? `Requests that ${who} sends to ${what} would fail`
    : target.kind === 'StorageClass'
      ? `No volume could be made for ${who} without ${what}`
      : `No new pod of ${who} could start without ${what}`
  const owner = [user, target].some((it) => idOf(it) === idOf(object))
    ? ''
    : ` ${idOf(object)} would no longer make it.`
  const mend = removed
    ? 'Keep it, or remove what refers to it in the same change.'
    : `Correct the ${key === undefined ? 'name' : 'key'}, or add it.`
  const mayBeOptional =
    !removed && target.kind === 'ConfigMap' ? ' If the pod can do without it, set `optional: true`.' : ''
  return {
    title: `${one} would ${isRoute ? 'route to' : 'need'} ${what}, which ${fate}`,
    message: `${harm}${supplier ? `, unless ${supplier} creates it` : ''}.${owner}`,
    advice: supplier ? `If it does not, ${mend.toLowerCase()}` : mend + mayBeOptional,
  }
}

/** `who` names every object that would suffer, and `one` is short enough for a title. */
function wordingOf(problem: Problem, who: string, one: string): Wording {
  switch (problem.code) {
    case 'pod-reference-missing':
    case 'backend-missing':
      return referenceWording(problem, who, one)
    case 'service-selects-nothing': {
      const labels = Object.entries(problem.selector).map(([key, value]) => `${key}=${value}`)
      return {
        title: `${one} would select no pod`,
        message: `${who} selects ${idOf(problem.formerly)} now. After this change no workload has the labels ${labels.join(', ')}.`,
        advice: "Make the Service's selector and the pod template's labels agree, or remove the Service too.",
      }
    }
    case 'service-port-missing':
      return {
        title: `${one} names the port ${problem.port}, which its pods would lack`,
        message: `No container that ${who} selects has a port named ${problem.port}, so that port would have no endpoints.`,
        advice: "Make the Service's `targetPort` and the name of the container's port agree.",
      }
    case 'image-invalid':
      return {
        title: `The image name "${problem.image}" is not valid`,
        message: `The pods of ${who} would not start, because the kubelet can't read the image name "${problem.image}".`,
        advice: 'Write it as `host/repository:tag`, with the repository in lower case and no `+` or space in the tag.',
      }
    case 'image-missing':
      return {
        title: `The image ${problem.image} does not exist`,
        message: `The pods of ${who} would not start, because ${problem.host} says that it has no ${problem.image}.`,
        advice: 'Correct the name, tag or digest, or publish the image and run this again.',
      }
    case 'image-platform-missing':
      return {
        title: `The image ${problem.image} has no build for ${problem.needed.join(' or ')}`,
        message: `The pods of ${who} would go to nodes of ${problem.needed.join(' or ')}, and ${problem.image} is built only for ${someOf(problem.built, NAMED)}.`,
        advice: 'Publish a build for those nodes, or keep the pods off them with a `nodeSelector`.',
      }
    case 'pod-security': {
      const { level, violations, object, workload } = problem
      const names = violations.map((violation) => violation.replace(/ \(.*/s, ''))
      const isRaised = object.kind === 'Namespace'
      return {
        title: `Pod Security would refuse the pods of ${one}`,
        message: `The namespace ${workload.namespace} ${isRaised ? 'would enforce' : 'enforces'} the level ${level}, so no new pod of ${who} could be created: ${someOf(names, NAMED)}.`,
        advice: isRaised
          ? 'Make those workloads meet the level first, or set it with the label `pod-security.kubernetes.io/warn` for now.'
          : "Make the pod template meet the level, or lower the namespace's label `pod-security.kubernetes.io/enforce`.",
        evidence: violations,
      }
    }
  }
}

export function workloadFindings(problems: (Problem & { location?: Location })[], check: CheckName): Finding[] {
  // An error comes first in its group, and speaks for it.
  const sorted = problems.toSorted((a, b) => Number(a.warning ?? false) - Number(b.warning ?? false))
  return groupBy(sorted, fixKey).map((group): Finding => {
    const [first] = group
    const ids = [...new Set(group.map((problem) => withVariables(idOf(sufferer(problem)))))]
    return {
      check,
      code: first.code,
      ...(first.warning ? { severity: 'warning' } : { severity: 'error', class: 'real' }),
      ...wordingOf(first, someOf(ids, NAMED), someOf(ids, 1)),
      location: first.location,
      object: first.object,
    }
  })
}

export function uncheckedPodFindings(unchecked: UncheckedPods[]): Finding[] {
  const ids = unchecked.map(({ workload }) => idOf(workload))
  return unchecked.slice(0, 1).map(({ object }) => ({
    check: 'rehearse',
    code: 'pod-security-unchecked',
    severity: 'notice',
    title: `Pod Security was not checked for ${someOf(ids, 1)}`,
    message: `No dry run could show whether the enforced level admits the pods of ${someOf(ids, NAMED)}.`,
    advice: 'Label any one namespace `pod-security.kubernetes.io/warn: restricted`, so that pods can be tried there.',
    object,
  }))
}
