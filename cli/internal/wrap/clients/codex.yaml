# How `corral wrap` starts Codex. The keys are described in ../client.go.
title: Codex
package: "@openai/codex"
tested: 0.177.4
pathVariable: CORRAL_CODEX
engine: openai

always:
  files:
    # The user's own config.toml and flags override this file.
    /etc/codex/config.toml: |
      model_catalog_json = "/etc/corral/catalog.json"
      check_for_update_on_startup = false
      sandbox_mode = "danger-full-access" # it is in Corral's sandbox, and would otherwise tell its model not to write
      [analytics]
      enabled = false
      [feedback]
      enabled = false
      [agents]
      enabled = false
      [features]
      shell_tool = false
      unified_exec = false
      shell_snapshot = false
      view_image = false
      multi_agent = false
      goals = false
      browser_use = false
      computer_use = false
      sleep_tool = false
      tool_suggest = false
      plugins = false
      remote_plugin = false
      daemon_auto_start = false
      daemon_updates = false
      in_app_updates = false
      unbounded_connection_retries = false
      enable_request_compression = false # the relay reads each request
    # Nothing overrides this file. A hook or another command for the server could answer the guard's questions.
    /etc/codex/managed_config.toml: |
      features.hooks = false
      # These three run at the provider, past the guard, and with a login there is no relay to refuse them.
      web_search = "disabled"
      features.apps = false
      features.image_generation = false
      mcp_servers.codex_tui = {command = "false", enabled = false} # the terminal interface's tools for other tasks
      mcp_servers.corral.command = {{command}}
      mcp_servers.corral.args = {{args}}
      mcp_servers.corral.required = true
      mcp_servers.corral.default_tools_approval_mode = "approve" # the guard asks, so Codex need not
      mcp_servers.corral.tool_timeout_sec = 86400

withKey:
  env:
    OPENAI_API_KEY: "{{placeholder}}"
  files:
    /etc/codex/managed_config.toml: |
      model_provider = "corral"
      model_providers.corral = {name = "Corral's relay", base_url = "{{relay}}", env_key = "OPENAI_API_KEY", wire_api = "responses"}
loginHosts: [chatgpt.com, auth.openai.com, api.openai.com]

# No switch removes apply_patch, or the tool that runs JavaScript. The catalog of models decides those.
catalog:
  args: [debug, models, --bundled]
  path: /etc/corral/catalog.json
  set:
    apply_patch_tool_type: null
    tool_mode: null
    multi_agent_version: null
    experimental_supported_tools: []
    supports_search_tool: false

# Codex refuses to work outside a repository, and the project looks empty.
emptyFolders: [.git]

requests: [POST /responses, POST /responses/compact, GET /models]
harmlessTools: [list_mcp_resources, list_mcp_resource_templates, read_mcp_resource, request_user_input, message_user__request_user_input, update_plan]
