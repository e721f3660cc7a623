# The agent can do what this file grants, and nothing else.
# `{command} check` shows what that is; `{command} doctor` looks for gaps.
name: {name}

# The prompt says what the job is. It forbids nothing: the keys below do that.
prompt: |
  You are a software engineer in this repository. Read the code before you change it,
  follow its conventions, and keep each change small. Have the builder run every command,
  such as a build, the tests or git. Run the tests after a change, and say what they showed.

# It reads and writes this folder, except .env files, this file, and git's hooks and config.
extraWritableDirs: ["."]

# Only a subagent has a shell. Its commands run in a sandbox, and see the same files.
subagents:
  builder:
    description: Runs commands, such as builds, tests and git, and reports their results.
    prompt: Run what you are asked to. Report each exit status, and quote the output that matters.
    tools: [Bash, Read, Glob, Grep]
sandbox: full

# The hosts that commands may reach. A misled agent could send them what it reads.
shell:
  allowedHosts:{hosts}

# Never read or listed. .env files and .ssh are denied already.
# deniedPaths: [private, "**/*.key"]

# Tools that always need your yes.
# askTools: [Write, Edit]

# Sites that it may fetch.
# web: {allowedDomains: [pkg.go.dev, developer.mozilla.org]}
