import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { CAUSES } from '../../src/flux/causes/index.ts'
import { classify } from '../../src/flux/failure.ts'
import { capitalised } from '../../src/words.ts'
import { tableUnder } from '../report/documents.js'
import { apply, artifact, build, call, denial, health, helm, layer, prune, release } from './failure-forms.js'
import { MESSAGES } from './failure-messages.js'
import { SAMPLES } from './failure-samples/index.js'

const SEEDED = { seed: 20260726, numRuns: 300 }
const TIMEOUT = call('context deadline exceeded')
const INVALID = 'Service "till" is invalid: spec.ports: Required value'

describe('the table of causes', () => {
  const rows = Object.entries(MESSAGES).flatMap(([cause, failures]) => failures.map((failure) => [cause, failure]))

  test.each(rows)('%s: %j', (cause, failure) => {
    expect(classify(failure).cause).toBe(cause)
  })

  test('is the one in the docs, with the same classes', () => {
    const documented = ['transient', 'real', 'waiting'].flatMap((causeClass) =>
      tableUnder('docs/failure-causes.md', capitalised(causeClass)).flatMap(([, names]) =>
        names.split(', ').map((name) => `${name} ${causeClass}`),
      ),
    )
    expect(documented.sort()).toEqual(CAUSES.map((row) => `${row.cause} ${row.class}`).sort())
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

describe('a wait that failed', () => {
  const waited = (statuses) =>
    `timeout waiting for: [${statuses.map((status, n) => `Deployment/shop/till-${n} status: '${status}'`).join(', ')}]`

  describe.each([
    ['health-check-failed', health],
    ['helm-wait-timeout', helm],
  ])('as %s', (cause, wrap) => {
    test.each([
      [['NotFound'], true],
      [['NotFound', 'Terminating'], true],
      [['NotFound', 'InProgress'], false],
    ])('on %j blames a deletion, and not the timeout: %s', (statuses, isDeletion) => {
      const { summary, advice, ...verdict } = classify(wrap(waited(statuses)))
      expect(verdict).toEqual({ class: 'real', cause })
      expect([summary.includes('deleted'), advice.includes('spec.timeout')]).toEqual([isDeletion, !isDeletion])
    })
  })
})

describe('a remote base is judged the same however deep among components it is', () => {
  const fetched = (output) => `failed to run '/usr/bin/git fetch --depth=1 origin main': ${output}\n: exit status 128`
  const inComponent = (error) => `accumulating components: accumulateDirectory: ${JSON.stringify(error)}`
  const places = [
    (error) => `accumulating resources: accumulation err='accumulating resources from 'a/b': is a directory': ${error}`,
    (error) => `accumulating components: loader.New ${JSON.stringify(error)}`,
  ]

  test.each([
    [fetched("fatal: unable to access 'https://git.acme.test/': Could not resolve host: git.acme.test"), 'transient'],
    ['Get "https://acme.test/crds.yaml": dial tcp 10.9.0.1:443: i/o timeout', 'transient'],
    [fetched("fatal: couldn't find remote ref main"), 'real'],
    [fetched("fatal: unable to access 'https://git.acme.test/': The requested URL returned error: 403"), 'real'],
    ['no matches for Id "connection refused"', 'real'],
  ])('%j is %s', (error, expected) => {
    const nested = places
      .map((place) => place(error))
      .flatMap((it) => [it, inComponent(it), inComponent(inComponent(it))])
    const classes = nested.map((it) => classify(build(`kustomize build failed: ${it}`)).class)
    expect(classes).toEqual(nested.map(() => expected))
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
    [
      "a pod's cause that is also a name in the message",
      layer('Job/shop/job-failed is unwell'),
      ['job-failed'],
      'real',
    ],
    ['a blank entry', apply(INVALID), [' '], 'real'],
    ['only one of two real errors', prune(INVALID, denial('no')), ['Required value'], 'real'],
    ['a waiting cause', MESSAGES.progressing[0], ['progressing'], 'waiting'],
  ])('with %s', (_, failure, entries, expected) => {
    expect(classify(failure, entries).class).toBe(expected)
  })
})

describe('whatever the text', () => {
  const failures = [...Object.values(MESSAGES).flat(), ...SAMPLES.map(({ failure }) => failure)]
  const transient = failures.filter((failure) => classify(failure).class === 'transient')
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
    fc.assert(
      fc.property(fc.constantFrom(...Object.values(MESSAGES).flat()), name, name, (failure, first, second) => {
        const message = failure.message.replaceAll('till', first).replaceAll('fleet', second)
        expect(classify({ ...failure, message }).cause).toBe(classify(failure).cause)
      }),
      { ...SEEDED, numRuns: 2000 },
    )
  })

  test('an event gets the cause of its condition', () => {
    for (const failure of failures) {
      const message = `(combined from similar events): ${failure.message.replaceAll('\n', '\r\n')}`
      expect(classify({ ...failure, message }).cause).toBe(classify(failure).cause)
    }
  })

  test('a transient wording that is only quoted does not make an error transient', () => {
    for (const { message } of transient) {
      const quoting = apply(`the moon is in the phase ${JSON.stringify(message)}`)
      expect(classify(quoting), message).toMatchObject({ class: 'real' })
    }
  })
})

describe('what a failure says', () => {
  const IMMUTABLE = 'Deployment.apps "till" is invalid: spec.selector: Invalid value: {}: field is immutable'
  const values = (error) =>
    release('ValuesError', `could not resolve Secret chart values reference 'shop/extra' with key 'a': ${error}`)

  test.each([
    [layer('Deployment/shop/till not found: namespaces "shop" not found'), 'the Namespace shop does not exist'],
    [apply('pods "till" is forbidden: serviceaccount "shop" not found'), 'the ServiceAccount shop does not exist'],
    [apply('clusterroles.rbac.authorization.k8s.io "view" not found'), 'the ClusterRole view does not exist'],
    [apply('no PriorityClass with name high was found'), 'the PriorityClass high does not exist'],
    [artifact('gitrepositories.source.toolkit.fluxcd.io "fleet" not found'), 'the GitRepository fleet does not exist'],
    [artifact("Source 'Bucket/shop/fleet' not found"), 'the Bucket fleet does not exist'],
    [values('not found'), 'the Secret extra does not exist'],
    [values('key not found'), 'a key that valuesFrom names does not exist'],
    [
      apply('no matches for kind "Till" in version "acme.test/v1"'),
      'the cluster does not serve the kind Till in acme.test/v1',
    ],
    [build(`var substitution failed for 'till': variable not set (strict mode): "A"`), 'a variable is not set'],
  ])('names what is missing: %j', (failure, summary) => expect(classify(failure).summary).toBe(summary))

  test.each([
    [apply(IMMUTABLE), /force/, true],
    [helm(IMMUTABLE), /force/, false],
    [apply('PersistentVolumeClaim "data" is invalid: spec: Forbidden: spec is immutable'), /force/, false],
    [helm('create: namespaces "shop" not found'), /createNamespace/, true],
    [
      health("health check failed after 1s: failed early due to stalled resources: [Job/a/b status: 'Failed']"),
      /timeout/,
      false,
    ],
  ])('gives advice that works for %j: %s is %s', (failure, words, isAdvised) => {
    expect(words.test(classify(failure).advice)).toBe(isAdvised)
  })
})

test("plain text in a Secret's data is named, since its message is withheld", () => {
  const message = 'failed to decode secret keys sops data: illegal base64 data at input byte 5'
  expect(classify({ kind: 'Kustomization', reason: 'ReconciliationFailed', message })).toMatchObject({
    cause: 'invalid-field',
    summary: 'a value is not base64',
  })
})

test.each([
  ['yaml: unmarshal errors:\n  line 9: mapping key "size" already defined at line 4', 'the same key twice'],
  ["envsubst error: 'cluster-name' var name is invalid, must match '^[_[:alpha:]]*$'", 'name is invalid'],
  ['envsubst error: variable substitution failed: missing closing brace', 'could not be substituted'],
])('a substitution that fails with %j says: %s', (error, summary) => {
  const message = `var substitution failed for 'web': ${error}`
  expect(classify({ kind: 'Kustomization', reason: 'BuildFailed', message }).summary).toContain(summary)
})
