# Judges each push from a runner inside the cluster. Nothing connects inwards, and GitHub holds no kubeconfig.
name: Deploy

# Never add pull_request: every job on this runner has its service account.
on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  deploy:
    runs-on: ${{ vars.GATE_RUNNER }} # the name of the runner scale set
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/flux-deploy-gate@v1
        with:
          checks: cluster
          kubeconfig: in-cluster
