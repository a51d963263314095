import { all, any, type Cause, inSource, not, reason, says } from './row.ts'
import { ACCESS_REFUSED, NOT_FOUND, NOT_TLS, REMOTE_FAULT, UNTRUSTED_CERTIFICATE } from './wordings.ts'

/** Lasting faults of a Git repository, a registry or a bucket. */
export const SOURCES: Cause[] = [
  {
    cause: 'source-untrusted',
    class: 'real',
    summary: "the source's host or signature is not trusted",
    advice:
      "Check that the host and the artifact are genuine, then update known_hosts, the CA or the source's public keys.",
    matches: inSource(
      ...UNTRUSTED_CERTIFICATE,
      /knownhosts: |host ?key (?:mismatch|verification|could not be)|no (?:matching )?signatures|since it is not signed/i,
      /signature verification of|unable to verify (?:Git|payload)/,
    ),
  },
  {
    cause: 'source-auth',
    class: 'real',
    summary: "the source's credentials are missing or refused",
    advice: 'Renew the credentials in secretRef or the workload identity, and check that they may read this address.',
    matches: any(
      inSource(...ACCESS_REFUSED),
      // This only names the step, and the identity provider may have been out of reach.
      all(
        inSource(/failed to (?:get credential|configure authentication|authenticate with)/),
        not(says(...REMOTE_FAULT, /etcdserver: /)),
      ),
    ),
  },
  {
    cause: 'source-not-found',
    class: 'real',
    summary: 'the source points at something that does not exist',
    advice:
      'Correct the address, ref or version, or publish it first. A host may also hide what the credentials cannot read.',
    matches: inSource(...NOT_FOUND),
  },
  {
    cause: 'source-invalid',
    class: 'real',
    summary: "the source's settings or content are invalid",
    advice: "Correct the source's spec, or publish the artifact again in the form that the error asks for.",
    matches: any(
      reason('URLInvalid', 'InvalidURL', 'InvalidProviderConfiguration', 'InvalidSTSConfiguration', 'ValidationFailed'),
      inSource(
        ...NOT_TLS,
        /requires gzip-compressed|gzip: invalid|error (?:converting YAML|unmarshaling)|yaml: |no layers|find layer with/,
        /invalid chart|semver (?:_ )?parse error|improper constraint|unsupported (?:protocol )?scheme|validation: chart/,
        /invalid (?:reference|tag|repository)|could not parse reference|empty index\.yaml|no API version specified/,
        /not in expected format|URL (?:must not|validation failed|scheme cannot)|invalid (?:Helm repository|OCI registry) URL/,
      ),
    ),
  },
]
