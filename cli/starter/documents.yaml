# The agent can do what this file grants, and nothing else.
# `{command} check` shows what that is; `{command} doctor` looks for gaps.
name: {name}

# The prompt says what the job is. It is not a safeguard: the keys below are.
prompt: {prompt}

# guided asks only when a rule requires approval; interactive asks before every call.
mode: guided

# Original documents, which the agent can read and search but never change.
sources: {dir: {sources}}

# The only folder in which the agent may write.
extraWritableDirs: [{drafts}]

# Paths that the agent can never read or list, even inside those folders. .env files and .ssh are denied already.
# deniedPaths: [private, "**/*.key"]

# Environment variables whose values are masked everywhere.
# secrets: [CRM_TOKEN]

# Tools that always need your approval.
# askTools: [Write, Edit]

# The allowlist of sites that the agent may fetch.
# web: {allowedDomains: [go.dev]}
