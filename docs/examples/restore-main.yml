# Adds to merge-queue.yml a job that puts main back on the cluster when a queued change is evicted.
name: Deploy from the queue, or restore main

on:
  pull_request:
  merge_group:

# On the workflow, not the job, so that the next change waits for the restore too.
concurrency:
  group: ${{ github.event_name == 'merge_group' && 'deploy-prod' || format('check-{0}', github.ref) }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

permissions:
  contents: read

jobs:
  deploy:
    # A skipped job satisfies a required check. Run pull-request.yml beside this workflow.
    if: github.event_name == 'merge_group'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: fluxcd/flux2/action@v2.9.0

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      - name: Push the queued change
        env:
          ARTIFACT: ${{ vars.ARTIFACT }} # oci://registry.example.com/platform:prod
          CREDENTIALS: ${{ secrets.REGISTRY_CREDENTIALS }} # user:password
        run: |
          flux push artifact "$ARTIFACT" --creds "$CREDENTIALS" --path . \
            --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --revision "sha1:$(git rev-parse HEAD)"

      - uses: OWNER/flux-deploy-gate@v1
        with:
          timeout: 20m

  restore:
    needs: deploy
    if: always() && (needs.deploy.result == 'failure' || needs.deploy.result == 'cancelled')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
      - uses: fluxcd/flux2/action@v2.9.0

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      - name: Push main
        env:
          ARTIFACT: ${{ vars.ARTIFACT }} # oci://registry.example.com/platform:prod
          CREDENTIALS: ${{ secrets.REGISTRY_CREDENTIALS }} # user:password
        run: |
          flux push artifact "$ARTIFACT" --creds "$CREDENTIALS" --path . \
            --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --revision "sha1:$(git rev-parse HEAD)"

      # It judges the checkout's HEAD, which is main, and not the evicted commit in GITHUB_SHA.
      - uses: OWNER/flux-deploy-gate@v1
        with:
          timeout: 20m
          warn-only: gates # an overdue gate must not fail a restore
