# How `corral wrap` starts Claude Code. The keys are described in ../client.go.
title: Claude Code
package: "@anthropic-ai/claude-code"
tested: 2.1.358
pathVariable: CORRAL_CLAUDE
engine: api

always:
  args:
    - --tools=                     # none of its own
    - --strict-mcp-config
    - --mcp-config=/etc/corral/mcp.json
    - --allowedTools=mcp__corral   # the guard asks, so Claude Code need not
    - --permission-mode=default    # and need not ask a second model either
  passEnv: [ANTHROPIC_MODEL, CLAUDE_CODE_EFFORT_LEVEL, CLAUDE_CODE_MAX_OUTPUT_TOKENS]
  env:
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    CLAUDE_CODE_DISABLE_ATTACHMENTS: "1"         # @file would find nothing, so let the model call Read
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1"
    CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: "1"
    CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH: "10000000"
    ENABLE_TOOL_SEARCH: "false"
    # A call may wait a long time for the user, and the model must wait with it.
    MCP_TOOL_TIMEOUT: "86400000"
    CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "86400000"
    CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: "86400000"
  files:
    /etc/corral/mcp.json: |
      {"mcpServers": {"corral": {"command": {{command}}, "args": {{args}}}}}
    # A hook that was saved in the private home could answer the guard's questions.
    /etc/claude-code/managed-settings.json: |
      {"disableAllHooks": true}

withKey:
  env:
    ANTHROPIC_BASE_URL: "{{relay}}"
    ANTHROPIC_AUTH_TOKEN: "{{placeholder}}"   # with ANTHROPIC_API_KEY, it would ask whether to use the key
withLogin:
  passEnv: [CLAUDE_CODE_OAUTH_TOKEN]
  env:
    ENABLE_CLAUDEAI_MCP_SERVERS: "false"   # the account's connectors run at the provider, past the guard
loginHosts: [api.anthropic.com, platform.claude.com, claude.ai]

seeds:
  # The first-start guide needs hosts that the sandbox may not have.
  .claude.json: |
    {"hasCompletedOnboarding": true}

requests: [POST /v1/messages, POST /v1/messages/count_tokens, GET /v1/models]
keyHeader: X-Api-Key
