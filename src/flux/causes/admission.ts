/** Webhooks and admission policies: what they refuse, and how they fail. */
import { IN_CLUSTER, ofRelease, type Row } from './row.ts'
import {
  API_SERVER_TIMEOUT,
  CANCELED,
  DISCONNECTED,
  NO_SUCH_RESOURCE,
  NOT_TLS,
  SERVER_ERROR,
  TIMED_OUT,
  UNTRUSTED_CERTIFICATE,
} from './wordings.ts'

const WEBHOOK_DENIAL = /denied the request|blocked due to the following policies/

const DENIED_RELEASE = ofRelease(
  "Change the release's values so that the object meets the quoted rule, or have the policy changed to allow it.",
)

export const ADMISSION = {
  'policy-params-not-synced': {
    summary: "the API server has not yet loaded an admission policy's parameters",
    advice:
      "Check that the policy's paramKind is served and that the API server can list it, then run the deploy again.",
    signs: [
      { says: [/denied request: failed to configure \w+: paramKind kind _ not yet synced/], unless: [WEBHOOK_DENIAL] },
    ],
  },
  'webhook-no-dry-run': {
    summary: '{webhook} does not allow a dry run',
    advice: 'Flux dry-runs every apply. Upgrade the webhook, or set its sideEffects to None or NoneOnDryRun.',
    signs: [{ says: [/webhook _ does not support dry|denied the request: \w{1,9} denied in dry-run/] }],
  },
  'admission-denied': {
    summary: '{refuser} denied the request',
    advice: 'Change the object so that it meets the quoted rule, or have the policy changed to allow it.',
    variants: [DENIED_RELEASE],
    signs: [{ says: [WEBHOOK_DENIAL] }],
  },
  'admission-policy-denied': {
    summary: '{refuser} denied the request',
    advice:
      'Change the object so that it meets the quoted rule, or have the policy or its binding changed to allow it.',
    variants: [DENIED_RELEASE],
    signs: [{ says: [/[Pp]olicy _ (?:with binding _ )?denied request/] }],
  },
  'webhook-certificate': {
    summary: 'the certificate of {webhook} is not trusted',
    advice: "Renew the webhook's certificate, or correct the caBundle of its configuration.",
    signs: [{ during: ['webhook'], says: [...UNTRUSTED_CERTIFICATE, /remote error: tls: |unable to load root cert/] }],
  },
  'webhook-service-missing': {
    summary: 'the Service of {webhook} does not exist',
    advice: 'Install what serves the webhook first, with dependsOn, or delete the configuration that it left behind.',
    signs: [{ during: ['webhook'], says: [/services? _ not found|no such host/] }],
  },
  'webhook-misconfigured': {
    summary: '{webhook} is misconfigured',
    advice: "Check the address, port and path in the webhook's configuration, and any proxy in front of it.",
    signs: [
      {
        during: ['webhook'],
        says: [
          NOT_TLS,
          NO_SUCH_RESOURCE,
          /Address is not allowed|: (?:Forbidden|Unauthorized)\b|no service port|client to provide credentials/,
          /invalid webhook response|json parse error|unknown reason|does not allow this method/,
        ],
      },
    ],
  },
  'webhook-5xx': {
    summary: '{webhook} answered with a server error',
    advice: "Read the logs of the webhook's pods and of any proxy in front of them, then run the deploy again.",
    signs: [{ during: ['webhook'], says: SERVER_ERROR }],
  },
  'webhook-timeout': {
    summary: '{webhook} timed out',
    advice: "Check the load on the webhook's pods and that the API server can reach them, then run the deploy again.",
    signs: [{ during: ['webhook'], says: [...TIMED_OUT, API_SERVER_TIMEOUT, /failed to complete \w+ in/] }],
  },
  'webhook-unreachable': {
    summary: '{webhook} could not be reached',
    advice:
      "Check that the webhook's pods are ready and that no network policy blocks them, then run the deploy again.",
    signs: [{ during: ['webhook'], says: [...DISCONNECTED, CANCELED, /no endpoints available|proxy error from/] }],
  },
  'conversion-failed': {
    summary: 'a conversion webhook could not convert the object',
    advice:
      "Read the log of the operator that owns the CRD. Applying the object in the CRD's storage version may avoid the conversion.",
    signs: [{ says: [/conversion webhook for/] }],
  },
  'pod-security': {
    summary: 'a pod breaks the security standard of its namespace',
    advice: "Set the securityContext fields that the error lists, or change the namespace's pod security level.",
    signs: [
      { says: [/violates? PodSecurity|PodSecurityPolicy: unable to|validate against any security context constraint/] },
    ],
  },
  'quota-exceeded': {
    summary: 'a quota or limit of the namespace is exceeded',
    advice: "Change what the object requests, or raise the namespace's ResourceQuota or LimitRange.",
    signs: [
      { during: IN_CLUSTER, says: [/(?:exceeded|failed|insufficient) quota|(?:maximum|minimum) \S{1,64} usage per/] },
    ],
  },
} satisfies Record<string, Row>
