/**
 * A variable whose value we may not read is given a stand-in, so that the layer still builds and whatever depends on
 * the value shows. A stand-in is valid as a name and as base64.
 */
const STAND_IN = /fluxunknown([\da-f]*)z+q/gi
const CIPHERTEXT = /ENC\[[^\]]*\]/g

export function standInFor(variable: string): string {
  const text = `fluxunknown${Buffer.from(variable).toString('hex')}z`
  return `${text.padEnd(Math.ceil((text.length + 1) / 4) * 4 - 1, 'z')}q`
}

export const hasStandIn = (text: string): boolean => text.search(STAND_IN) >= 0

/** Turns each stand-in back into its variable, as the repository spells it. */
export const withVariables = (text: string): string =>
  text.replace(STAND_IN, (_standIn, hex) => `\${${Buffer.from(hex, 'hex')}}`)

/** Whether `actual` could be `text` with its variables filled in and its ciphertext decrypted. */
export function couldBe(text: string, actual: string): boolean {
  const [first = '', ...parts] = text.replace(STAND_IN, '\0').replace(CIPHERTEXT, '\0').split('\0')
  if (parts.length === 0) return text === actual
  return actual.startsWith(first) && actual.endsWith(parts.at(-1) ?? '') && parts.every((part) => actual.includes(part))
}
