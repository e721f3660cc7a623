name: trial
memory: true
disallowedTools: [mcp__notes__delete]
mcpServers:
  notes: {command: node, args: [notes.js], readOnlyTools: [find]}
