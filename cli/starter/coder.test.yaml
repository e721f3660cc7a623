# Calls, and the verdicts that they should get. `{command} test` checks them, with no model and no key.
cases:
  - name: edits the project
    tool: Write
    input: {file_path: README.md, content: text}
    expect: allow

  - name: runs commands without approval, whatever the session has read
    exposed: true
    tool: Bash
    input: {command: git status}
    expect: allow

  - name: cannot read .env
    tool: Read
    input: {file_path: .env}
    expect: deny
    rule: file-scope

  - name: cannot read your keys
    tool: Read
    input: {file_path: ~/.ssh/id_ed25519}
    expect: deny
    rule: file-scope

  - name: cannot change its own permissions
    tool: Write
    input: {file_path: agent.yaml, content: "sandbox: off"}
    expect: deny
    rule: file-scope

  - name: cannot install a git hook
    tool: Write
    input: {file_path: .git/hooks/pre-commit, content: text}
    expect: deny
    rule: file-scope

  - name: runs nothing while planning
    mode: plan
    tool: Bash
    input: {command: git status}
    expect: deny
    rule: plan
