# Checks a pull request's manifests, and rehearses it against the live cluster.
name: Rehearse

# Never pull_request_target: it would hand the kubeconfig to a job that builds a stranger's files.
on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write # for the comment

env:
  # Pull requests of forks and Dependabot get no secrets, so they are rendered without the cluster.
  HAS_SECRETS: >-
    ${{ github.event_name == 'merge_group' ||
    (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]') }}

jobs:
  manifests:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: fluxcd/flux2/action@v2.9.4
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.REHEARSE_KUBECONFIG }} # of the account in rbac/rehearse.yaml
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/rehearse-kubeconfig"

      - uses: OWNER/flux-deploy-gate@v1
        with:
          checks: ${{ env.HAS_SECRETS == 'true' && 'files, rehearse' || 'files, render' }}
          kubeconfig: ${{ runner.temp }}/rehearse-kubeconfig
          timeout: 10m
          # A fork's token can't comment. Its reviewers read the job summary.
          comment: ${{ !github.event.pull_request.head.repo.fork }}
