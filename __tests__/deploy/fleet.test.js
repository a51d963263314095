import { expect, test } from 'vitest'
import { blocked, NEW, OLD, readyAt, runningAt } from '../flux/objects.js'
import { layer, stillLife } from './still-life.js'

const CHILD_OF_ROOT = {
  labels: { 'kustomize.toolkit.fluxcd.io/name': 'root', 'kustomize.toolkit.fluxcd.io/namespace': 'ns' },
}
const namesOf = (size) => Array.from({ length: size }, (_, index) => `app-${index}`)

const SHAPES = {
  independent: (name, _index, state) => layer(name, state),
  'children of one root': (name, _index, state) => layer(name, state, { dependsOn: [{ name: 'root' }] }, CHILD_OF_ROOT),
  'one chain': (name, index, state) =>
    layer(name, state, { dependsOn: [{ name: index ? `app-${index - 1}` : 'root' }] }),
}

function assessmentsPerEvent(size, shape) {
  const names = namesOf(size)
  const cluster = stillLife([
    layer('root', readyAt(OLD)),
    ...names.map((name, index) => shape(name, index, readyAt(OLD))),
  ])
  cluster.after(0)
  const states = [
    runningAt(NEW, 'Fetching manifests'),
    runningAt(NEW),
    runningAt(NEW, 'Running health checks'),
    readyAt(NEW),
  ]
  const events = [
    ...states.map((state) => layer('root', state)),
    ...names.flatMap((name, index) => states.map((state) => shape(name, index, state))),
  ]
  expect(events.map((event) => cluster.see(event).verdict).indexOf('green')).toBe(events.length - 1)
  return cluster.engine.stages.runner.runs / events.length
}

test.each(Object.entries(SHAPES))('work per event does not grow with the fleet: %s', (_name, shape) => {
  expect(assessmentsPerEvent(1000, shape)).toBeLessThan(assessmentsPerEvent(50, shape) * 1.1)
})

test('requests go out ten at once, then ten a second', () => {
  const waiting = namesOf(1000).map((name) => layer(name, blocked, { dependsOn: [{ name: 'root' }] }))
  const cluster = stillLife([layer('root', readyAt(NEW)), ...waiting])
  const sent = [0, ...Array(50).fill(20)].map((ms) => cluster.after(ms).requests)
  expect(sent[0]).toHaveLength(10)
  expect(new Set(sent.flat()).size).toBe(20)
  expect(sent.flat()).toHaveLength(20)
})

test('a quiet wait sets no timer', () => {
  const cluster = stillLife([
    layer('slow', runningAt(NEW, 'Running health checks')),
    layer('next', blocked, { dependsOn: [{ name: 'slow' }] }),
  ])
  cluster.after(0)
  expect(cluster.after(1000)).toEqual({ verdict: undefined, requests: [], wakeAt: Number.POSITIVE_INFINITY })
})
