# Copy to .github/workflows/perf.yml, with a budget file as ci/perf.budget. Set the repository
# variable PERFDATA_REPOSITORY to where you keep perfdata's source, and replace `make bench` and
# `./bench` with your own build and benchmark.
name: Performance

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  diff:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: head
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.PERFDATA_REPOSITORY }}
          path: perfdata

      - name: Install perf and perfdata
        working-directory: perfdata
        run: |
          perf=$(grep -q ^ID=ubuntu /etc/os-release && echo "linux-tools-$(uname -r)" || echo linux-perf)
          scripts/setup procps "$perf"
          sudo make -C build install

      # With these rights, a wait names who ended it, and freed memory is seen.
      # They are for a runner that is thrown away after the job.
      - name: Allow tracing
        run: |
          sudo sysctl kernel.perf_event_paranoid=-1 kernel.kptr_restrict=0
          sudo mount -o "remount,mode=750,gid=$(id -g)" /sys/kernel/tracing

      - name: Build both sides
        run: |
          make -C base bench CFLAGS='-O2 -g -fno-omit-frame-pointer'
          make -C head bench CFLAGS='-O2 -g -fno-omit-frame-pointer'

      - name: Record and compare
        run: |
          mkdir results
          perfdata compare --base 'cd base && ./bench' --head 'cd head && ./bench' --together \
            --budget head/ci/perf.budget --save results/runs.db \
            -o results/summary.md -o results/diff.json -o results/diff.html

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('results/summary.md') != '' }}
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"

      # A pull request from a fork has no token that may comment.
      - name: Post the summary
        if: >-
          failure() && hashFiles('results/summary.md') != '' &&
          github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --body-file results/summary.md

      - name: Keep the runs and the flame graph
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: performance
          path: results
