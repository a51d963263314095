# Shows what a pull request would change, inside charts too. It needs no cluster and no secret.
name: Render

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write # for the comment

jobs:
  render:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: fluxcd/flux2/action@v2.9.4
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0

      - uses: OWNER/flux-deploy-gate@v1
        with:
          checks: files, render
          timeout: 10m
          # A fork's token can't comment. Its reviewers read the job summary.
          comment: ${{ !github.event.pull_request.head.repo.fork }}
