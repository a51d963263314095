# Fails every night once a rollout gate is a week old, which is a week before deploys start to fail.
name: Rollout gate reminder

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gates:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
      # GitHub tells nobody of a warning, so here the gate fails on the day it would warn.
      - uses: OWNER/flux-deploy-gate@v1
        with:
          checks: gates
          gate-fail-days: 7
