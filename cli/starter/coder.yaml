# The agent can do what this file grants, and nothing else.
# `{command} check` shows what that is; `{command} doctor` looks for gaps.
name: {name}

# The prompt says what the job is. It is not a safeguard: the keys below are.
prompt: |
  You are a software engineer in this repository. Read the code before you change it,
  follow its conventions, and keep each change small. Run the tests after a change,
  and say what they showed.

# The agent reads and writes this folder, except .env files, this file, and git's hooks and config.
extraWritableDirs: ["."]

# The agent's commands run in a sandbox, and see the same files.
sandbox: full
shell:
  mainAgent: true
  # The URLs that commands may read. Nothing can be uploaded to one, unless `write` says so.
  # For `gh pr create`, add {url: "https://api.github.com/graphql", token: GH_TOKEN, write: ask}.
  http:{http}
  # Hosts that commands may send anything to, such as a database on this machine.
  # allowedHosts: [127.0.0.1:5432]

# Paths that the agent can never read or list. .env files and .ssh are denied already.
# deniedPaths: [private, "**/*.key"]

# Tools that always need your approval.
# askTools: [Write, Edit]

# The allowlist of sites that the agent may fetch.
# web: {allowedDomains: [pkg.go.dev, developer.mozilla.org]}
