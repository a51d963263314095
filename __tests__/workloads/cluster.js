/** A namespace of objects for `assess` to look at. Times are seconds from the start of the deploy. */
import { assess } from '../../src/workloads/assess.ts'
import { REVISION } from '../../src/workloads/templates.ts'
import { at, ms, pod, RUNNING } from './objects.js'

const GROUPS = { Deployment: 'apps', StatefulSet: 'apps', Ingress: 'networking.k8s.io', Rollout: 'argoproj.io' }
const NAMESPACE = 'shop'
const APPLIED = { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'flux-system' }

export const object = (kind, name, { labels, metadata, ...rest } = {}) => ({
  kind,
  metadata: {
    namespace: NAMESPACE,
    name,
    uid: name,
    creationTimestamp: at(-600),
    labels: { ...APPLIED, ...labels },
    ...metadata,
  },
  ...rest,
})

export const writtenBy = (manager, seconds, more) => ({ manager, time: at(seconds), ...more })

export const podTemplate = ({ labels = { app: 'web' }, pod, ...container } = {}) => ({
  metadata: { labels },
  spec: { containers: [{ name: 'web', image: 'example.com/web:1', readinessProbe: {}, ...container }], ...pod },
})

/** A Deployment with its ReplicaSets and pods. With a `before`, the deploy has replaced that template. */
export function deployed(
  template,
  { name = 'web', before, isNew, replicas = 1, status = RUNNING, metadata, pods } = {},
) {
  const born = before || isNew ? 0 : -600
  const replicaSet = (hash, number, seconds, each) =>
    object('ReplicaSet', `${name}-${hash}`, {
      labels: { workload: name },
      metadata: {
        creationTimestamp: at(seconds),
        annotations: { [REVISION]: number },
        ownerReferences: [{ uid: name }],
      },
      spec: { template: each },
    })
  const running = status.state?.running ? { ...status, state: { running: { startedAt: at(born + 1) } } } : status
  const member = (_, index) => ({
    kind: 'Pod',
    ...pod(running, {
      metadata: {
        namespace: NAMESPACE,
        name: `${name}-b-${index}`,
        creationTimestamp: at(born),
        labels: { ...template.metadata.labels, workload: name, 'pod-template-hash': 'b' },
        ownerReferences: [{ kind: 'ReplicaSet', name: `${name}-b`, uid: `${name}-b` }],
      },
      spec: { restartPolicy: 'Always', ...template.spec },
      ...pods,
    }),
  })
  return [
    object('Deployment', name, {
      metadata: {
        creationTimestamp: at(isNew ? 0 : -600),
        managedFields: [writtenBy('kustomize-controller', born)],
        ...metadata,
      },
      spec: { replicas, selector: { matchLabels: { workload: name } }, template },
    }),
    replicaSet('b', '2', born, template),
    ...(before ? [replicaSet('a', '1', -600, before)] : []),
    ...Array.from({ length: replicas }, member),
  ]
}

function changeOf(text) {
  const [action, kind, name] = text.split(/[ /]/)
  return {
    action,
    object: {
      group: GROUPS[kind] ?? (/^Widget|Kafka/.test(kind) ? 'example.com' : ''),
      kind,
      namespace: NAMESPACE,
      name,
    },
  }
}

/** Assesses the first of `changes`, such as `changed Service/web`. `unread` maps a kind to `loading` or `refused`. */
export function assessed(changes, objects, { seconds = 3, unread = {}, events = [], memory } = {}) {
  const all = [changes].flat().map(changeOf)
  const answer = (kind, value) =>
    ({ loading: { loading: true }, refused: { refusal: { request: { resource: kind } } } })[unread[kind]] ?? {
      value,
      hasStatus: true,
    }
  const matching = ({ kind, namespace, labelSelector }) =>
    objects.filter(
      ({ metadata, ...each }) =>
        each.kind === kind &&
        (namespace ?? metadata.namespace) === metadata.namespace &&
        (labelSelector?.split(',') ?? [])
          .map((it) => it.split('='))
          .every(([key, value]) => metadata.labels?.[key] === value),
    )
  const view = {
    now: ms(seconds),
    get: (ref) =>
      answer(
        ref.kind,
        matching(ref).find(({ metadata }) => metadata.name === ref.name),
      ),
    list: (selection) => answer(selection.kind, matching(selection)),
    events: () => answer('Event', events),
  }
  return assess(all[0], view, { since: ms(0), isEnding: true, changesIn: () => all }, memory)
}
