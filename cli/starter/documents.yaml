# The agent can do what this file grants, and nothing else.
# `{command} check` shows what that is; `{command} doctor` looks for gaps.
name: {name}

# The prompt says what the job is. It forbids nothing: the keys below do that.
prompt: {prompt}

# guided asks only when a rule calls for it; interactive asks before every call.
mode: guided

# Originals: read and searched, never changed.
sources: {dir: {sources}}

# The only place where it writes.
extraWritableDirs: [{drafts}]

# Never read or listed, even inside those folders. .env files and .ssh are denied already.
# deniedPaths: [private, "**/*.key"]

# Environment variables whose values are masked everywhere.
# secrets: [CRM_TOKEN]

# Tools that always need your yes.
# askTools: [Write, Edit]

# Sites that it may fetch.
# web: {allowedDomains: [go.dev]}
