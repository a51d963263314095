/**
 * Compares a manifest with the live object. build/ and compare/ use `mayAlter` before any dry run, and changes.ts uses
 * `isUnaltered` after one. When in doubt, the two differ.
 */
import { isDeepStrictEqual } from 'node:util'
import { FIELD_MANAGERS } from '../flux/ownership.ts'
import { at, isMapping } from '../repo/values.ts'
import type { BuiltObject } from './build/output.ts'
import { couldBe, hasStandIn } from './build/stand-ins.ts'

/** Flux or the API server fills these in, and Flux may own them though no manifest has them. */
const FILLED_IN = ['strategy', 'updateStrategy', 'protocol', 'targetPort', 'apiVersion', 'status', 'volumeMode', 'kind']
const UNITS: Record<string, number> = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
}
const QUANTITY_MAPS = ['requests', 'limits', 'capacity', 'hard']

const isEmpty = (value: unknown): boolean =>
  typeof value === 'object' && value ? Object.values(value).every(isEmpty) : !value

export function quantity(value: unknown): number {
  const [, amount, unit] = /^([\d.]+)([A-Za-z]*)$/.exec(String(value)) ?? []
  return Number(amount) * (unit ? (UNITS[unit] ?? Number.NaN) : 1)
}

/** Whether the live value has all that the manifest's has. */
function liveContains(live: unknown, wanted: unknown, quantities = false): boolean {
  if (live === undefined || wanted === null) return isEmpty(wanted) && (wanted === null || typeof wanted === 'object')
  if (Array.isArray(wanted)) {
    return (
      Array.isArray(live) &&
      live.length === wanted.length &&
      wanted.every((item, index) => liveContains(live[index], item))
    )
  }
  if (isMapping(wanted)) {
    const inner = (key: string, value: unknown) =>
      liveContains(at(live, key), value, isMapping(value) ? QUANTITY_MAPS.includes(key) : quantities)
    return Object.entries(wanted).every(([key, value]) => inner(key, value))
  }
  if (typeof wanted === 'string' && hasStandIn(wanted)) return couldBe(wanted, String(live))
  return wanted === live || (quantities && quantity(wanted) === quantity(live))
}

/** Whether the manifest lacks a field that Flux owns. `owned` is a tree of `fieldsV1`, whose leaves are owned whole. */
function removesOwnedField(live: unknown, wanted: unknown, owned: unknown): boolean {
  const fields = isMapping(owned) && Object.keys(owned).length > 0 ? owned : undefined
  if (Array.isArray(live)) {
    const ownerOf = (item: unknown) =>
      Object.entries(fields ?? {}).find(
        ([key]) => key.startsWith('k:') && liveContains(item, JSON.parse(key.slice(2))),
      )?.[1]
    return live.some((item, index) => removesOwnedField(item, (wanted as unknown[])[index], ownerOf(item)))
  }
  return Object.entries(isMapping(live) ? live : {}).some(([key, value]) => {
    if (fields && !(`f:${key}` in fields)) return false
    const next = at(wanted, key) ?? undefined
    const below = fields?.[`f:${key}`]
    if (next === undefined)
      return !isEmpty(value) && !(FILLED_IN.includes(key) && Object.keys(below ?? {}).length === 0)
    return removesOwnedField(value, next, below)
  })
}

const comparable = ({ apiVersion: _version, status: _status, metadata, ...rest }: BuiltObject) => ({
  ...rest,
  metadata: { labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {} },
})

export function mayAlter(live: BuiltObject, wanted: BuiltObject): boolean {
  const entry = live.metadata.managedFields?.find(
    ({ manager, operation }) => Object.values<unknown>(FIELD_MANAGERS).includes(manager) && operation === 'Apply',
  )
  const [present, next] = [comparable(live), comparable(wanted)]
  return !entry || !liveContains(present, next) || removesOwnedField(present, next, entry.fieldsV1)
}

/** Whether the result of a dry run is the live object over again. */
export const isUnaltered = (live: BuiltObject, result: BuiltObject): boolean =>
  isDeepStrictEqual(comparable(live), comparable(result))
