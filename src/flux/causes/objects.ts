/** What is wrong with an object that is applied, or missing around it. */
import { IN_CLUSTER, ofRelease, type Row } from './row.ts'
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
          /exceeds the maximum (?:index )?file size|exceeds _ bytes limit|bigger than max|greater than the max download size/,
        ],
      },
    ],
  },
  'immutable-field': {
    summary: 'the change alters an immutable field',
    advice:
      'Revert the field, or have Flux delete and recreate the object: rename it, or annotate it `kustomize.toolkit.fluxcd.io/force: enabled`.',
    variants: [
      {
        when: ({ text }) => /\bPersistentVolume(?:Claim)? "/.test(text),
        advice: 'Revert the field. Recreating the object would lose its data, so copy that to a new claim instead.',
      },
      // `upgrade.force` is ignored under server-side apply, and otherwise sends an update that is refused as well.
      ofRelease(
        'Revert the value or chart version that alters the field, or delete the object so that the next upgrade creates it again.',
      ),
    ],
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
    advice: 'Correct the field named.',
    variants: [
      {
        when: ({ words }) => words.includes('illegal base64'),
        summary: 'a value is not base64',
        advice: "Encode the value. A Secret's plain text belongs under stringData, not data.",
      },
      ofRelease('Correct the value or the template that sets the field named.'),
    ],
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
    summary: '{missing} does not exist',
    advice: 'Add the Namespace to this layer, or name the layer that creates it in dependsOn.',
    variants: [
      ofRelease("Add the Namespace to Git. For the release's targetNamespace, `install.createNamespace` does too."),
    ],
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
    summary: 'the cluster does not serve {kind}',
    advice: 'Correct the apiVersion and kind, or install the CRD in an earlier layer and name that one in dependsOn.',
    variants: [
      ofRelease(
        'Install the CRD first, or turn off the value that needs it. If the chart has it under crds/, set `upgrade.crds: CreateReplace`.',
      ),
    ],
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
    summary: '{missing} does not exist',
    advice: 'Correct the name, or create that object in an earlier layer and name the layer in dependsOn.',
    variants: [
      {
        when: ({ words }) => words.endsWith(': key not found'),
        summary: 'a key that valuesFrom names does not exist',
        advice: 'Correct valuesKey, which is values.yaml by default, or add the key.',
      },
      ofRelease('Correct the name, or add the object to Git.'),
    ],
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
