/** The faults of a Git repository, a registry or a bucket. */
import type { Row } from './row.ts'
import { ACCESS_REFUSED, NOT_FOUND, NOT_TLS, REMOTE_FAULT, UNTRUSTED_CERTIFICATE } from './wordings.ts'

export const SOURCES = {
  'missing-source': {
    summary: '{missing} does not exist',
    advice: 'Correct the kind, name and namespace in sourceRef or chartRef, or add the source.',
    signs: [
      {
        says: [/\.source\.toolkit\.fluxcd\.io _ not found|^Source _ not found|get [sS]ource[^:]{0,9}: \w+ _ not found/],
      },
    ],
  },
  'source-untrusted': {
    summary: "the source's host or signature is not trusted",
    advice:
      "Check that the host and the artifact are genuine, then update known_hosts, the CA or the source's public keys.",
    signs: [
      {
        during: ['source'],
        says: [
          ...UNTRUSTED_CERTIFICATE,
          /knownhosts: |host key mismatch|no (?:matching )?signatures|since it is not signed/,
          /signature verification of|unable to verify (?:Git|payload)/,
        ],
      },
    ],
  },
  'source-auth': {
    summary: "the source's credentials are missing or refused",
    advice: 'Renew the credentials in secretRef or the workload identity, and check that they may read this address.',
    signs: [
      { during: ['source'], says: [...ACCESS_REFUSED, /invalid _ secret data/] },
      // These words only name the step, which also fails when the identity provider is out of reach.
      {
        during: ['source'],
        says: [/failed to (?:get credential|configure authentication)/],
        unless: [...REMOTE_FAULT, /etcdserver: /],
      },
    ],
  },
  'source-not-found': {
    summary: 'the source points at something that does not exist',
    advice:
      'Correct the address, ref or version, or publish it first. A host may also hide what the credentials cannot read.',
    signs: [{ during: ['source'], says: NOT_FOUND }],
  },
  'source-invalid': {
    summary: "the source's settings or content are invalid",
    advice: "Correct the source's spec, or publish the artifact again in the form that the error asks for.",
    signs: [
      {
        reason: [
          'URLInvalid',
          'InvalidURL',
          'InvalidProviderConfiguration',
          'InvalidSTSConfiguration',
          'ValidationFailed',
        ],
      },
      {
        during: ['source'],
        says: [
          NOT_TLS,
          /requires gzip-compressed|gzip: invalid|contained (?:unsupported file type|invalid name)|no layers|find layer with/,
          /error (?:converting YAML|unmarshaling)|yaml: |empty index\.yaml|no API version specified|invalid chart|validation: chart/,
          /semver (?:_ )?parse error|improper constraint|invalid (?:reference|tag|repository)|could not parse reference|bucket is not valid/,
          /unsupported protocol scheme|URL (?:must not|validation failed|scheme cannot)|invalid (?:Helm repository|OCI registry) URL/,
        ],
      },
    ],
  },
  'source-network': {
    summary: "the source's host could not be reached",
    advice:
      "Check the status of the Git host, registry or bucket, and the cluster's route to it, then run the deploy again.",
    signs: [{ during: ['source'], says: REMOTE_FAULT }],
  },
  'source-bad-request': {
    summary: "the source's host rejected the request",
    advice:
      "Check the address, and that source-controller supports this host's protocol. Another scheme, SSH or HTTPS, may work.",
    signs: [{ during: ['source'], says: [/status code:? 4\d\d\b/] }],
  },
} satisfies Record<string, Row>
