# Deploys each queued change before it merges. Flux must follow the OCI artifact, not main.
# Make "deploy" a required check, and set the queue's build concurrency to 1.
name: Deploy from the queue

# A required check must report on both events, so neither has a path filter. Never use pull_request_target.
on:
  pull_request:
  merge_group:

# One deploy at a time, never cancelled half-way. Pull requests don't wait for it.
concurrency:
  group: ${{ github.event_name == 'merge_group' && 'deploy-prod' || format('check-{0}', github.ref) }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

permissions:
  contents: read
  pull-requests: write # for the comment

env:
  # Pull requests of forks and Dependabot get no secrets, so they are rehearsed only once they are queued.
  HAS_SECRETS: >-
    ${{ github.event_name == 'merge_group' ||
    (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]') }}

jobs:
  deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 35 # above the gate's timeouts, below the queue's
    steps:
      - uses: actions/checkout@v5
      - uses: fluxcd/flux2/action@v2.9.4
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0

      - name: Write the rehearsal's kubeconfig
        env:
          CONTENT: ${{ secrets.REHEARSE_KUBECONFIG }} # of the account in rbac/rehearse.yaml
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/rehearse-kubeconfig"

      - name: Check the manifests, and rehearse
        uses: OWNER/flux-deploy-gate@v1
        with:
          checks: ${{ env.HAS_SECRETS == 'true' && 'files, rehearse' || 'files' }}
          kubeconfig: ${{ runner.temp }}/rehearse-kubeconfig
          timeout: 10m
          comment: true
          comment-key: rehearsal

      - name: Write the kubeconfig
        if: github.event_name == 'merge_group'
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      - name: Push the artifact
        if: github.event_name == 'merge_group'
        env:
          ARTIFACT: ${{ vars.ARTIFACT }} # oci://registry.example.com/platform:prod
          CREDENTIALS: ${{ secrets.REGISTRY_CREDENTIALS }} # user:password
        run: |
          flux push artifact "$ARTIFACT" --creds "$CREDENTIALS" --path . \
            --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --revision "sha1:$(git rev-parse HEAD)"

      # In place of `flux reconcile`: the gate asks Flux to fetch and apply.
      - name: Judge the deploy
        if: github.event_name == 'merge_group'
        uses: OWNER/flux-deploy-gate@v1
        with:
          checks: cluster
          timeout: 20m
          comment: true
