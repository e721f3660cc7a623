name: coder
prompt: |
  You fix faults in the program in app. Have the builder run the tests before
  and after each change.

extraWritableDirs: [app]

subagents:
  builder:
    description: Runs the tests with `sh app/test.sh`, and reports what failed.
    tools: [Read, Bash]
    maxTurns: 10

# The default. Commands see app and the system's programs, and have no network.
# For a real build, add shell.toolchainDirs and shell.allowedHosts.
sandbox: full
