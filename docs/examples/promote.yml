# Staging follows main. Production follows the branch production, which moves once staging has stayed healthy.
name: Promote

on:
  push:
    branches: [main]

concurrency: promote

permissions:
  contents: read

jobs:
  staging:
    runs-on: ubuntu-latest
    environment: staging # holds this cluster's KUBECONFIG
    timeout-minutes: 40
    outputs:
      superseded: ${{ steps.gate.outputs.superseded }}
    steps:
      - uses: actions/checkout@v5

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/kubeconfig"

      - id: gate
        uses: OWNER/flux-deploy-gate@v1
        with:
          checks: cluster
          kubeconfig: ${{ runner.temp }}/kubeconfig
          observe: 5m

  production:
    needs: staging
    # If a later commit was judged instead, this one is unproven. That commit's run promotes both.
    if: needs.staging.outputs.superseded == 'false'
    runs-on: ubuntu-latest
    environment: production
    timeout-minutes: 40
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # so that git can tell that the push is a fast-forward

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/kubeconfig"

      - name: Promote
        run: git push origin HEAD:refs/heads/production

      - uses: OWNER/flux-deploy-gate@v1
        with:
          checks: cluster
          kubeconfig: ${{ runner.temp }}/kubeconfig
