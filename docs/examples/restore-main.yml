# In place of merge-queue.yml: deploys each queued change, and puts main back unless that change then merges.
# Run pull-request.yml beside it. Make "deploy" a required check, and neither of the other two jobs.
# Set the queue's build concurrency and its minimum group size to 1.
name: Deploy from the queue, or restore main

on:
  pull_request:
  merge_group:

# On the workflow, not the job, so that the next change waits until this one has merged or been undone.
concurrency:
  group: ${{ github.event_name == 'merge_group' && 'deploy-prod' || format('check-{0}', github.ref) }}

permissions:
  contents: read

jobs:
  deploy:
    # A skipped job satisfies a required check.
    if: github.event_name == 'merge_group'
    runs-on: ubuntu-latest
    timeout-minutes: 35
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

      # A step, not a job that this one needs: were that to fail, this one would be skipped, and so pass.
      - name: Check the manifests, and rehearse
        uses: OWNER/flux-deploy-gate@v1
        with:
          checks: files, rehearse
          kubeconfig: ${{ runner.temp }}/rehearse-kubeconfig
          timeout: 10m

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
          checks: cluster
          timeout: 20m

  # A change that deployed can still be evicted: by another required check, by the queue's timeout, or by hand.
  outcome:
    needs: deploy
    runs-on: ubuntu-latest
    timeout-minutes: 360 # not below the queue's timeout
    outputs:
      merged: ${{ steps.wait.outputs.merged }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main

      - name: Wait until the change has left the queue
        id: wait
        run: |
          # Status 2 says that the queue's branch is gone. Any other failure is tried again.
          until git ls-remote --exit-code origin "$GITHUB_REF" > /dev/null; [ $? -eq 2 ]; do sleep 10; done
          if git ls-remote origin refs/heads/main | grep -q "^$GITHUB_SHA"; then
            echo "merged=true" >> "$GITHUB_OUTPUT"
          fi

  restore:
    needs: [deploy, outcome]
    if: always() && needs.deploy.result != 'skipped' && needs.outcome.outputs.merged != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
      - uses: fluxcd/flux2/action@v2.9.4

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
          checks: cluster # without gates: an overdue one must not fail a restore
          timeout: 20m
