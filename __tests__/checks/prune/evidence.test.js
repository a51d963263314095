import { expect, test } from 'vitest'
import { deployTestOf, refusalsIn } from '../../../src/checks/prune/failed-prunes.ts'
import { parseRevision } from '../../../src/flux/revision.ts'
import { NEW, OLD, sha } from '../../flux/objects.js'

const LATER = `main@sha1:${sha('c')}`
const ARRIVAL = 1_000_000
const refusal = (...names) =>
  `delete failed, errors: ${names.map((name) => `ConfigMap/ns/${name} delete failed: denied; really;`).join('')}`
const seen = (revision, seconds, message) => ({ revisions: [revision], at: ARRIVAL + seconds * 1000, message })
const deployOf = (target) => ({ options: { expected: parseRevision(NEW) }, target })
const DEPLOY = deployOf({ arrivedAt: ARRIVAL, includes: [NEW] })

test.each([
  ['names the revision, long before it last arrived', seen(NEW, -3600), true],
  ['repeats an old revision in the second of arrival', seen(OLD, 0), true],
  ['was merged with others, and names none', seen(undefined, 5), true],
  ['is of an old revision, a second before', seen(OLD, -1), false],
  ['has no time', { revisions: [OLD], at: Number.NaN }, true],
  ['names it as its origin', { revisions: [`latest@sha256:${'d'.repeat(64)}`, NEW], at: 0 }, true],
])('a failedPrune that %s is of this deploy: %s', (_name, failedPrune, expected) => {
  expect(deployTestOf(DEPLOY, [failedPrune])(failedPrune, true)).toBe(expected)
})

test('on a generated artifact, whose revision outlives commits, only time counts', () => {
  expect(deployTestOf(DEPLOY, [])(seen(NEW, -3600), false)).toBe(false)
})

test('a deploy that was superseded begins with the first failedPrune of its own commit', () => {
  const failedPrunes = [seen(OLD, -90), seen(NEW, -60), seen(undefined, -30)]
  const isThisDeploy = deployTestOf(deployOf({ arrivedAt: ARRIVAL, includes: [LATER], superseded: true }), failedPrunes)
  expect(failedPrunes.map((failedPrune) => isThisDeploy(failedPrune, true))).toEqual([false, true, true])
})

test.each([
  ['an Event explains its history entry', [seen(NEW, 1, refusal('a', 'b')), seen(NEW, 1)], ['a now', 'b now'], 0],
  ['history outlives its Event', [seen(NEW, 1)], [], 1],
  ["an earlier deploy's Event explains nothing", [seen(OLD, -2, refusal('a')), seen(NEW, 1)], ['a earlier'], 1],
  [
    'an object refused in both is of this deploy',
    [seen(NEW, 1, refusal('a')), seen(OLD, -9, refusal('a'))],
    ['a now'],
    0,
  ],
  ['a message that names no object is not passed over', [seen(NEW, 1, 'context canceled')], [], 1],
  [
    'a deleted Kustomization lists what it left',
    [seen(OLD, 1, 'unable to prune objects: \nConfigMap/ns/a')],
    ['a now'],
    0,
  ],
])('%s', (_name, failedPrunes, objects, unnamed) => {
  const evidence = refusalsIn(failedPrunes, (failedPrune) => deployTestOf(DEPLOY, failedPrunes)(failedPrune, true))
  expect(evidence.refusals.map(({ object, thisDeploy }) => `${object.name} ${thisDeploy ? 'now' : 'earlier'}`)).toEqual(
    objects,
  )
  expect(evidence.unnamed).toHaveLength(unnamed)
})
