# Publishes main as an OCI artifact, and judges the deploy of exactly that digest.
name: Deploy an artifact

on:
  push:
    branches: [main]

concurrency:
  group: deploy-prod
  cancel-in-progress: false

permissions:
  contents: read

jobs:
  deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: fluxcd/flux2/action@v2.9.4

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      - name: Push the artifact
        id: push
        env:
          ARTIFACT: ${{ vars.ARTIFACT }} # oci://registry.example.com/platform:prod
          CREDENTIALS: ${{ secrets.REGISTRY_CREDENTIALS }} # user:password
        run: |
          flux push artifact "$ARTIFACT" --creds "$CREDENTIALS" --path . \
            --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --revision "sha1:$(git rev-parse HEAD)" \
            --output json > "$RUNNER_TEMP/artifact.json"
          echo "digest=$(jq -r .digest "$RUNNER_TEMP/artifact.json")" >> "$GITHUB_OUTPUT"

      # Optional. This step fails on a timeout that the gate would survive, so it must not decide the job.
      - run: flux reconcile kustomization flux-system --with-source
        continue-on-error: true

      - uses: OWNER/flux-deploy-gate@v1
        with:
          source: OCIRepository/flux-system/flux-system
          revision: ${{ steps.push.outputs.digest }}
