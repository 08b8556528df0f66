# Copy this to .github/workflows/agent.yml, and set the variable A2ALAB_GIT to a2alab's repository.
name: Agent
on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      # A pull request gets one quick run. At night, each version is repeated.
      matrix:
        python: ${{ fromJSON(github.event_name == 'schedule' && '["3.11", "3.12", "3.13"]' || '["3.12"]') }}
    env:
      REPEAT: ${{ github.event_name == 'schedule' && 20 || 1 }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -r requirements.txt
      - run: cargo install --locked --git "$A2ALAB_GIT" a2alab
        env:
          A2ALAB_GIT: ${{ vars.A2ALAB_GIT }}
      # The report also appears on the run's page.
      - run: mkdir results && TMPDIR="$PWD/results" a2alab test --repeat "$REPEAT" -o results/junit.xml
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: captures-and-logs-${{ matrix.python }}
          path: results
