# Installs the programs that the full tests and the benchmarks need, and sets the variables by
# which they find them. Source it. System packages come from apt; the rest goes in the user's cache.

tools="${XDG_CACHE_HOME:-$HOME/.cache}/corral-tools"
mkdir -p "$tools/bin"
export PATH="$tools/bin:$PATH"

# need_programs PROGRAM:PACKAGE...
need_programs() {
  local pair missing=() as_root=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair##*:}")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
}

# need_modules NAME@VERSION...
need_modules() {
  npm install --prefix "$tools" --prefer-offline --no-audit --no-fund --ignore-scripts --save-exact "$@"
}

need_programs git:git curl:curl make:make gcc:gcc python3:python3 node:nodejs npm:npm rg:ripgrep chromium:chromium \
  git-lfs:git-lfs cargo:cargo mvn:maven pip:python3-pip
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_programs initdb:postgresql
[ -x /usr/sbin/pgbouncer ] || need_programs pgbouncer:pgbouncer

# Debian has no Temporal.
PATH="$PATH:$tools/temporal/bin"
command -v temporal >/dev/null || micromamba create --yes --quiet --prefix "$tools/temporal" --channel conda-forge temporalio-cli=1.7.0

# Clients that the tests send through the sandbox's proxy.
PATH="$PATH:$tools/clients/bin"
[ -x "$tools/clients/bin/gh" ] || micromamba create --yes --quiet --prefix "$tools/clients" --channel conda-forge gh uv pnpm

# Node 22 warns when it is told to use a proxy.
export CORRAL_TEST_NODE_22="$tools/node22/bin/node"
[ -x "$CORRAL_TEST_NODE_22" ] || micromamba create --yes --quiet --prefix "$tools/node22" --channel conda-forge nodejs=22

# The Python MCP SDK's client calls `corral mcp serve`.
export CORRAL_TEST_PYTHON_MCP="$tools/python-mcp-2.4.1"
[ -d "$CORRAL_TEST_PYTHON_MCP/mcp" ] || python3 -m pip install --quiet --target "$CORRAL_TEST_PYTHON_MCP" mcp==2.4.1

# The Agent SDK's package carries the Claude Code CLI 2.1.358.
need_modules @anthropic-ai/claude-agent-sdk@0.3.358 @openai/codex@0.177.4 \
  @modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31 vite@7.3.8

# acpx needs a newer Node than Debian's, and gets one of its own.
export CORRAL_TEST_ACPX="$tools/acp/bin/acpx"
if [ ! -x "$CORRAL_TEST_ACPX" ]; then
  micromamba create --yes --quiet --prefix "$tools/acp" --channel conda-forge 'nodejs>=22.13'
  PATH="$tools/acp/bin:$PATH" npm install --global --prefix "$tools/acp" --no-audit --no-fund --ignore-scripts acpx@0.19.1
fi

export CORRAL_TEST_NODE_MODULES="$tools/node_modules"
export CORRAL_CLAUDE="$tools/node_modules/@anthropic-ai/claude-agent-sdk-linux-$(node -p process.arch)/claude"
export CORRAL_CODEX="$tools/node_modules/.bin/codex"
export CORRAL_TEST_ALL=1 # a test that lacks something fails, where it would otherwise skip
