# Judges each push to the branch that Flux follows.
name: Deploy

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENT > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      # Stands for your own logic, which knows that a rollout gate is on.
      - name: Is the rollout gate on?
        id: rollout
        run: |
          if grep -Eq '^ *- +components/slow-rollout' clusters/prod/kustomization.yaml; then
            echo "active=true" >> "$GITHUB_OUTPUT"
          else
            echo "active=false" >> "$GITHUB_OUTPUT"
          fi

      # In place of `flux reconcile`: the gate asks Flux to fetch and apply.
      - name: Judge the deploy
        uses: OWNER/flux-deploy-gate@v1
        with:
          checks: cluster

      - name: Sync the machines, unless the gate holds that back
        if: steps.rollout.outputs.active == 'false'
        run: ./scripts/sync-machines

      # An overdue gate is reported whatever failed above. If the earlier step never ran, the markers decide.
      - name: Judge the rollout gates
        if: always()
        uses: OWNER/flux-deploy-gate@v1
        with:
          checks: gates
          gate-active: ${{ steps.rollout.outputs.active }}
