import type { Finding, Gate, Location, Results } from '../../findings.ts'
import { groupBy } from '../../lists.ts'
import type { Settings } from '../../settings/settings.ts'
import { count } from '../../words.ts'
import { dayOf, daysAfter, daysBetween, readDate } from './date.ts'
import type { Marker } from './markers.ts'

type GateSettings = Pick<Settings, 'gateMarker' | 'gateWarnDays' | 'gateFailDays' | 'gateActive'>

const WAYS_OUT = 'Finish the rollout or roll it back, and remove the marker with the gate.'

const DATE_PROBLEMS = {
  missing: () => 'has no date',
  unreadable: (text: string) => `has "${text}" where its date should be`,
  impossible: (text: string) => `has the impossible date "${text}"`,
  ambiguous: (text: string) => `has the ambiguous date "${text}", whose day and month could be either way round`,
}

/** Judges the markers of every kustomization file, at the time `now`. */
export function judgeGates(markersByFile: Map<string, Marker[]>, settings: GateSettings, now: number): Results {
  const today = dayOf(new Date(now))
  const isStale = (marker: Marker) => settings.gateActive === false || marker.disabledEntry !== undefined
  const findings: Finding[] = []
  const gates: Gate[] = []
  let anyLive = false

  for (const [file, markers] of markersByFile) {
    for (const same of groupBy(markers, ({ key }) => key)) {
      if (same.every(isStale)) {
        for (const marker of same) findings.push(stale(marker, { file, line: marker.line }))
        continue
      }
      anyLive = true
      const marker = same.at(-1) as Marker
      const location = { file, line: marker.line }
      const activated = same.length > 1 ? duplicate(same, location) : activationDay(marker, location, today)
      if (typeof activated !== 'string') {
        findings.push(activated)
        continue
      }
      const gate = { key: marker.key, location, ...schedule(activated, today, settings) }
      gates.push(gate)
      if (gate.state !== 'active') findings.push(gate.state === 'overdue' ? overdue(gate) : expiring(gate))
    }
  }
  if (settings.gateActive === true && !anyLive) findings.push(markerMissing(settings.gateMarker))
  return { findings, gates, gateActive: anyLive || settings.gateActive === true }
}

function schedule(activated: string, today: string, settings: GateSettings): Omit<Gate, 'key' | 'location'> {
  const { gateWarnDays: warnDays, gateFailDays: failDays } = settings
  const ageDays = daysBetween(activated, today)
  return {
    activated,
    warnsOn: daysAfter(activated, warnDays),
    failsOn: daysAfter(activated, failDays),
    ageDays,
    warnDays,
    failDays,
    state: ageDays >= failDays ? 'overdue' : ageDays >= warnDays ? 'expiring' : 'active',
  }
}

function activationDay({ key, value }: Marker, location: Location, today: string): string | Finding {
  const malformed = (problem: string): Finding => ({
    check: 'gates',
    code: 'gate-malformed',
    severity: 'error',
    class: 'real',
    title: 'A rollout gate marker is malformed',
    message: `The marker ${key} ${problem}, so the age of its gate is unknown.`,
    advice: `Write it as \`${key}: YYYY-MM-DD\`, with the UTC day on which the gate was switched on. If this comment is only prose, start it with another word.`,
    location,
  })
  if (value === undefined) return malformed('is not followed by a colon and a date')
  const date = readDate(value)
  if ('problem' in date) return malformed(DATE_PROBLEMS[date.problem](value.slice(0, 60).replace(/^["']|["']$/g, '')))
  if (daysBetween(date.day, today) >= 0) return date.day
  return {
    check: 'gates',
    code: 'gate-future',
    severity: 'error',
    class: 'real',
    title: 'A rollout gate is dated in the future',
    message: `The marker ${key} is dated ${date.day}, which is in the future: today is ${today} in UTC.`,
    advice: 'Give the UTC day on which the gate was switched on.',
    location,
  }
}

function overdue({ key, ageDays, activated, failDays, location }: Gate): Finding {
  return {
    check: 'gates',
    code: 'gate-overdue',
    severity: 'error',
    class: 'overdue',
    title: `A rollout gate has been on for ${count(ageDays, 'day')}`,
    message: `The rollout gate ${key} has been on for ${count(ageDays, 'day')}, since ${activated}, and is overdue from day ${failDays}.`,
    advice: `${WAYS_OUT} Raising the window (\`gate-fail-days\`) is not a way out.`,
    location,
  }
}

function expiring({ key, ageDays, activated, failDays, failsOn, location }: Gate): Finding {
  return {
    check: 'gates',
    code: 'gate-expiring',
    severity: 'warning',
    title: `A rollout gate starts failing on ${failsOn}`,
    message: `The rollout gate ${key} has been on for ${count(ageDays, 'day')}, since ${activated}. It starts failing on ${failsOn}, its day ${failDays}.`,
    advice: WAYS_OUT,
    location,
  }
}

function stale({ key, disabledEntry }: Marker, location: Location): Finding {
  const reason = disabledEntry ? `its entry ${disabledEntry} is commented out` : '`gate-active` is false'
  return {
    check: 'gates',
    code: 'gate-stale',
    severity: 'warning',
    title: 'A rollout gate marker is stale',
    message: `The marker ${key} is stale: ${reason}.`,
    advice: 'Remove the marker, so that the next rollout does not inherit its date.',
    location,
  }
}

function duplicate(same: Marker[], location: Location): Finding {
  const lines = same.slice(0, 10).map(({ line }) => line)
  return {
    check: 'gates',
    code: 'gate-duplicate',
    severity: 'error',
    class: 'real',
    title: 'A rollout gate has duplicate markers',
    message: `The marker ${same[0]?.key} appears more than once in this file (lines ${lines.join(', ')}), so the age of its gate is unknown.`,
    advice: 'Keep one marker for each gate. Two gates in one file use different prefixes.',
    location,
  }
}

function markerMissing(key: string): Finding {
  return {
    check: 'gates',
    code: 'gate-marker-missing',
    severity: 'error',
    class: 'real',
    title: 'An active rollout gate has no marker',
    message: `\`gate-active\` is true, but no kustomization file has a live ${key} marker, so the age of the gate is unknown.`,
    advice: `Add the comment \`# ${key}: YYYY-MM-DD\` above the entry that switches the gate on, in a file that \`path\` covers.`,
  }
}
