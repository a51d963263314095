/** The steps from a source's artifact to manifests: download, decryption, kustomize and variables. */
import type { Row } from './row.ts'
import {
  ACCESS_REFUSED,
  NOT_FOUND,
  RATE_LIMITED,
  REMOTE_FAULT,
  SERVER_ERROR,
  TIMED_OUT,
  UNTRUSTED_CERTIFICATE,
} from './wordings.ts'

export const BUILD = {
  'artifact-download': {
    summary: 'the artifact could not be downloaded from source-controller',
    advice:
      'Check that source-controller is running and that the other controllers can reach it, then run the deploy again.',
    signs: [
      {
        during: ['download'],
        says: [...REMOTE_FAULT, ...NOT_FOUND, /giving up after|computed digest/],
        unless: UNTRUSTED_CERTIFICATE,
      },
    ],
  },
  'key-service-unreachable': {
    summary: 'the key service for decryption did not answer',
    advice: 'Check that kustomize-controller can reach the KMS or Vault, then run the deploy again.',
    signs: [
      {
        during: ['decrypt'],
        says: [...TIMED_OUT, ...SERVER_ERROR, ...RATE_LIMITED, /connection (?:refused|reset)|server misbehaving/],
        unless: [...ACCESS_REFUSED, ...UNTRUSTED_CERTIFICATE],
      },
    ],
  },
  decryption: {
    summary: 'a secret could not be decrypted',
    advice:
      'Encrypt the file for a key that the cluster holds, and check spec.decryption and the Secret that it names.',
    signs: [
      { during: ['decrypt'] },
      { says: [/is SOPS encrypted|decryption [sS]ecret[^:]{0,20}: \w+ _ not found|failed to import _ data from/] },
      // A file that nothing decrypted reaches the API server with its metadata.
      { quotes: [/\.sops: field not declared|unknown field "sops"/] },
    ],
  },
  'remote-base-unreachable': {
    summary: 'a remote base could not be fetched',
    advice: 'Run the deploy again once the host is back. A copy in the repository, or a Flux source, avoids the fetch.',
    signs: [
      {
        during: ['remote-base'],
        says: [...REMOTE_FAULT, ...RATE_LIMITED],
        unless: [...UNTRUSTED_CERTIFICATE, /no such host/],
      },
    ],
  },
  'missing-path': {
    summary: 'the path does not exist in the source',
    advice: "Correct the path, or restore the folder. Check too that the source's ignore rules do not leave it out.",
    signs: [
      { says: [/kustomization path not found/] },
      { during: ['source'], says: [/no (?:chart|values file) found at|sparse checkout dir _ does not|no files match/] },
    ],
  },
  'build-error': {
    summary: 'kustomize fails on the manifests',
    advice: 'Fix the file named.',
    variants: [
      {
        when: ({ words }) => words.includes('variable not set'),
        summary: 'a variable is not set',
        advice: 'Set it in postBuild, give it a default, or escape it with a second `$`.',
      },
      {
        when: ({ words }) => /no such file or directory\W*$/.test(words),
        summary: 'a kustomization names a file that does not exist',
        advice: "Restore the file, or remove its entry. Check too that the source's ignore rules do not leave it out.",
      },
      {
        when: ({ words }) => words.includes('already defined at line'),
        summary: 'a manifest has the same key twice',
        advice: 'Merge the two, or remove one.',
      },
      {
        when: ({ words }) => words.includes('var name is invalid'),
        summary: "a variable's name is invalid",
        advice: 'Use only letters, digits and underscores in each key of postBuild and of what it reads.',
      },
      {
        when: ({ words }) => /post build failed|var substitution failed/.test(words),
        summary: 'the variables of an object could not be substituted',
        advice:
          'Correct the expression, or escape it with a second `$`. A value that is not plain YAML needs quotes of its own.',
      },
    ],
    signs: [
      { during: ['build', 'remote-base'] },
      { says: [/failed to decode Kubernetes (?:YAML|apiVersion)/] },
      // A build also reads variables and keys from the API server, whose faults have rows of their own.
      {
        reason: ['BuildFailed'],
        says: [
          /^(?:json|yaml): |MalformedYAML|error converting YAML|accumulating resources|failed to generate kustomiz/,
        ],
      },
    ],
  },
} satisfies Record<string, Row>
