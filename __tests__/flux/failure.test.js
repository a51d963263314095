import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { CAUSES } from '../../src/flux/causes/index.ts'
import { classify } from '../../src/flux/failure.ts'
import { PROJECT } from '../support/files.js'
import { apply, call, denial, git, helm, layer, MESSAGES, prune } from './failure-messages.js'

const SEEDED = { seed: 20260726, numRuns: 300 }
const TIMEOUT = call('context deadline exceeded')
const INVALID = 'Service "till" is invalid: spec.ports: Required value'

describe('the table of causes', () => {
  const rows = Object.entries(MESSAGES).flatMap(([cause, failures]) => failures.map((failure) => [cause, failure]))

  test.each(rows)('%s: %j', (cause, failure) => {
    expect(classify(failure).cause).toBe(cause)
  })

  test('has a message above for each row', () => {
    expect(Object.keys(MESSAGES)).toEqual(CAUSES.map(({ cause }) => cause))
  })

  test('is the one in the docs, in order and with the same classes', () => {
    const page = readFileSync(join(PROJECT, 'docs/failure-causes.md'), 'utf8')
    const documented = [...page.matchAll(/^\| `([\w-]+)` \| (transient|real|waiting) \| (.*?) \| (.*) \|$/gm)]
    const plain = (summary) => summary.replace('{webhook}', 'a webhook').replace('{refuser}', 'a policy or webhook')
    expect(documented.map((match) => match.slice(1))).toEqual(
      CAUSES.map((row) => [row.cause, row.class, plain(row.summary), row.advice]),
    )
  })

  test.each([
    [apply(TIMEOUT), 'transient', 'the webhook guard.acme.test timed out'],
    [apply(denial('no')), 'real', 'the webhook guard.acme.test denied the request'],
    [
      apply(denial('blocked due to the following policies\n\ncap:\n  rule: no')),
      'real',
      'the policy cap denied the request',
    ],
    [MESSAGES['dependency-not-ready'][0], 'waiting', 'a dependency is not ready'],
    [layer('?'), 'real', 'the error is of no known kind'],
  ])('sums up %j', (failure, kind, summary) => {
    expect(classify(failure)).toMatchObject({ class: kind, summary })
  })
})

describe('a message with several errors', () => {
  const patch = (error) => `cannot patch "till" with kind Service: ${error}`
  const lists = {
    "Helm's &&": (errors) => helm(errors.map(patch).join(' && ')),
    'a list of errors': (errors) =>
      helm(`${errors.length} errors occurred:${errors.map((it) => `\n\t* ${it}`).join('')}`),
    'joined lines': (errors) => helm(errors.map(patch).join('\n')),
    'a prune': (errors) => prune(...errors),
  }

  describe.each(Object.entries(lists))('in %s', (_, list) => {
    test('is transient if all of them are', () => {
      expect(classify(list([TIMEOUT, 'etcdserver: leader changed'])).class).toBe('transient')
    })

    test('is real if one is, wherever it stands', () => {
      const real = fc.constantFrom(INVALID, denial('no'), 'the moon is in the wrong phase')
      const passing = fc.array(fc.constantFrom(TIMEOUT, call('EOF'), 'etcdserver: leader changed'), { maxLength: 3 })
      fc.assert(
        fc.property(passing, real, passing, (before, error, after) => {
          expect(classify(list([...before, error, ...after])).class).toBe('real')
        }),
        SEEDED,
      )
    })

    test('names the real cause', () => {
      expect(classify(list([TIMEOUT, INVALID])).cause).toBe('invalid-field')
    })
  })
})

describe('retry-also', () => {
  test.each([
    ['a cause', apply(INVALID), ['invalid-field'], 'transient'],
    ['a substring', layer('the moon is in the wrong phase'), ['wrong phase'], 'transient'],
    ['another cause', apply(INVALID), ['rbac'], 'real'],
    ['a cause that is also a word of the message', layer('rbac.acme.test is unwell'), ['rbac'], 'real'],
    ['a blank entry', apply(INVALID), [' '], 'real'],
    ['only one of two real errors', prune(INVALID, denial('no')), ['Required value'], 'real'],
    ['a waiting cause', MESSAGES.progressing[0], ['progressing'], 'waiting'],
  ])('with %s', (_, failure, entries, expected) => {
    expect(classify(failure, entries).class).toBe(expected)
  })
})

describe('whatever the text', () => {
  const transient = CAUSES.filter((row) => row.class === 'transient').flatMap(({ cause }) => MESSAGES[cause])
  const fragment = fc.oneof(
    fc.constantFrom(...transient.map(({ message }) => message)),
    fc.constantFrom('\n', ' && ', ';', '"', "'", '\n\t* ', 'Last Helm logs:', 'delete failed, errors: '),
    fc.string(),
  )
  const text = fc.array(fragment, { maxLength: 6 }).map((parts) => parts.join(''))
  const name = fc.constantFrom('timeout', 'eof', 'etcdserver', 'forbidden', 'denied', 'x509', 'not-found', '503', '429')

  test('a denial is real', () => {
    fc.assert(
      fc.property(fc.constantFrom(apply, helm, prune), text, (wrap, quoted) => {
        expect(classify(wrap(denial(quoted))).class).toBe('real')
      }),
      { ...SEEDED, numRuns: 2000 },
    )
  })

  test('the names of objects decide nothing', () => {
    const failures = Object.values(MESSAGES).flat()
    fc.assert(
      fc.property(fc.constantFrom(...failures), name, name, (failure, first, second) => {
        const message = failure.message.replaceAll('till', first).replaceAll('fleet', second)
        expect(classify({ ...failure, message }).cause).toBe(classify(failure).cause)
      }),
      { ...SEEDED, numRuns: 2000 },
    )
  })

  test('an event gets the cause of its condition', () => {
    for (const failure of Object.values(MESSAGES).flat()) {
      const message = `(combined from similar events): ${failure.message.replaceAll('\n', '\r\n')}`
      expect(classify({ ...failure, message }).cause).toBe(classify(failure).cause)
    }
  })

  test('there is a cause, with advice', () => {
    fc.assert(
      fc.property(fc.constantFrom(layer, helm, git, prune), text, (wrap, message) => {
        const { cause, advice } = classify(wrap(message))
        expect(CAUSES).toContainEqual(expect.objectContaining({ cause, advice }))
      }),
      SEEDED,
    )
  })
})
