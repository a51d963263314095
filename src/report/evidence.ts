/**
 * Cuts quoted text to the part that explains a failure. Go's errors read "what: why", so a long value before a colon
 * is the input echoed back, such as a Job's whole pod template. A value at the end may be the reason, and stays.
 */
import type { Finding } from '../findings.ts'
import { blankQuotes } from '../flux/failure-text.ts'
import { withholdIfAboutSecret } from '../flux/withhold.ts'
import { shorten } from '../words.ts'

const LONGEST_VALUE = 120
/** A blanked string, or a bracket of JSON or of a Go value. A list of plain words is one of errors, and no value. */
const TOKEN = /"_*"|[{}]|\[(?=[{"])|(?<=[}"])\]/g

export function withoutEchoes(text: string): string {
  let kept = ''
  let keptTo = 0
  let start = 0
  const open: string[] = []
  for (const { 0: token, index } of blankQuotes(text).matchAll(TOKEN)) {
    if (open.length === 0) start = index
    if (token === '{' || token === '[') open.push(token)
    else if (token === '}' || (token === ']' && open.at(-1) === '[')) open.pop()
    const end = index + token.length
    if (open.length > 0 || end - start <= LONGEST_VALUE || text[end] !== ':') continue
    const value = text.slice(start, end)
    // A string keeps its ends, which name a host or a file. Those of a structure name nothing.
    kept += text.slice(keptTo, start) + (value[0] === '"' ? shorten(value, LONGEST_VALUE) : `${value[0]}…${token}`)
    keptTo = end
  }
  return kept + text.slice(keptTo)
}

export const withBriefEvidence = (finding: Finding): Finding =>
  finding.evidence ? { ...finding, evidence: finding.evidence.map(withholdIfAboutSecret).map(withoutEchoes) } : finding
