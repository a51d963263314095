/** What is wrong with an object that is applied, or missing around it. */
import { IN_CLUSTER, type Row } from './row.ts'
import { NO_SUCH_RESOURCE } from './wordings.ts'

export const OBJECTS = {
  'object-too-large': {
    summary: 'an object is over a size limit',
    advice:
      'Make it smaller or split it. For a Helm release the limit covers the whole chart, so leave out unused files.',
    signs: [
      {
        says: [
          /request is too large|entity too large|message larger than max|Too long: [a-z ]{1,24}\d{6,} /i,
          /exceeds the maximum (?:index )?file size|exceeds _ bytes limit|bigger than max/,
        ],
      },
    ],
  },
  'immutable-field': {
    summary: 'the change alters an immutable field',
    advice: 'Revert the field, or have the object replaced: rename it, or enable force for it, which deletes it first.',
    signs: [
      {
        during: IN_CLUSTER,
        says: [
          /(?:is|are) immutable|updates to statefulset spec|may not change (?:once|fields)/i,
          /cannot change roleRef|can ?not be less than (?:previous|status)|cannot be modified\b/,
        ],
      },
    ],
  },
  'invalid-field': {
    summary: 'the API server rejected an invalid object',
    advice: 'Correct the field named. `kubectl apply --server-side --dry-run=server` shows the error before a push.',
    signs: [
      {
        during: IN_CLUSTER,
        says: [
          /_ is invalid\b|(?:\(|reason: )(?:Invalid|BadRequest)\b|(?:Invalid|Required|Unsupported|Duplicate) value/,
          /ValidationError\(|error validating data: (?!failed to|the server|Get )|failed to create typed|not declared in schema/,
          // The object could not be read, or merged with the live one.
          /cannot be handled as a|strict decoding|cannot unmarshal|unknown field|unrecognized type: |cannot convert \w+ to/,
          /quantities must match|(?:unable to|error) decod(?:e|ing) (?:_|from json)|illegal base64|must be of type/,
          /merge key|order in patch list|duplicate entries for key|expected \w{1,16}, got |Object _ is missing|name may not be empty/,
        ],
      },
    ],
  },
  'missing-namespace': {
    summary: 'a namespace does not exist',
    advice: 'Add the Namespace to this layer, or name the layer that creates it in dependsOn.',
    signs: [{ during: IN_CLUSTER, says: [/namespaces? _ not found/] }],
  },
  'namespace-not-specified': {
    summary: 'an object has no namespace',
    advice: "Set the object's metadata.namespace, or the Kustomization's spec.targetNamespace.",
    signs: [{ during: IN_CLUSTER, says: [/namespace not specified|empty namespace may not be set/] }],
  },
  'namespace-terminating': {
    summary: 'the namespace is being deleted',
    advice: 'Find what deleted the namespace and what its finalizers wait for. Deploy again once it is gone.',
    signs: [{ during: IN_CLUSTER, says: [/because it is being terminated/] }],
  },
  'missing-crd': {
    summary: 'the cluster does not serve a kind',
    advice: 'Correct the apiVersion and kind, or install the CRD in an earlier layer and name that one in dependsOn.',
    signs: [
      {
        during: IN_CLUSTER,
        says: [
          NO_SUCH_RESOURCE,
          /no matches for (?:kind|_)|resource mapping not found|ensure CRDs are installed|removed kubernetes api/,
        ],
      },
    ],
  },
  'missing-reference': {
    summary: 'an object that it refers to does not exist',
    advice: 'Correct the name, or create that object in an earlier layer and name the layer in dependsOn.',
    signs: [
      {
        during: IN_CLUSTER,
        says: [
          /(?:secret|configmap|serviceaccount|role|class)(?:e?s)?(?:\.[a-z0-9.]{1,64})? _ not found/i,
          /no \w{1,32}Class with name|could not resolve \w+ chart values reference[^:]*: (?:key )?not found/,
        ],
      },
    ],
  },
  'ownership-conflict': {
    summary: 'an object or field belongs to something else',
    advice: 'Let one owner manage it: remove it from the other release or tool, or from this one.',
    signs: [
      {
        during: IN_CLUSTER,
        says: [
          /cannot be imported into|invalid ownership metadata|failed with \d+ conflicts?|already (?:exists|alloc)/,
        ],
      },
    ],
  },
} satisfies Record<string, Row>
