import { expect, test } from 'vitest'
import { standInFor, withVariables } from '../../src/rehearsal/build/stand-ins.ts'
import { withoutUnknownOperations } from '../../src/rehearsal/build/variables.ts'

const expression = (body) => `\${${body}}`
const variables = { hasUnreadSource: true, known: { KNOWN: 'value', INHERITED: `a-${standInFor('ID')}` } }

test.each([
  ...['ID:0:6', 'ID:2', 'ID: -3', '#ID', 'ID^', 'ID^^', 'ID,', 'ID,,', 'ID#a', 'ID##*.', 'ID%a', 'ID%%.*'],
  ...['ID/a/b', 'ID//./-', 'ID/#a/b', 'ID/%a/b', `ID:0:${expression('KNOWN')}`, `KNOWN/a/${expression('ID')}`],
])('the operation %s gives a whole stand-in', (body) => {
  expect(withoutUnknownOperations(`a-${expression(body)}-b`, variables)).toBe(`a-${standInFor('ID')}-b`)
})

test.each([...['ID', 'ID:=a', 'ID:-a', 'ID=a', 'KNOWN:0:2', '#KNOWN'].map(expression), `$${expression('ID:0:6')}`])(
  '%s is left to Flux',
  (text) => {
    expect(withoutUnknownOperations(text, variables)).toBe(text)
  },
)

test('a value is unknown if a parent made it from a Secret, and unset if no Secret could set it', () => {
  const text = `${expression('INHERITED:0:6')} ${expression('UNSET:0:6')}`
  const result = withoutUnknownOperations(text, { ...variables, hasUnreadSource: false })
  expect(withVariables(result)).toBe(`${expression('INHERITED')} ${expression('UNSET:0:6')}`)
})
