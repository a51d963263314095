# Checks the manifests of a pull request. It needs no cluster and no secret.
name: Manifests

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write # for the comment

jobs:
  manifests:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/flux-deploy-gate@v1
        with:
          checks: files
          comment: true
