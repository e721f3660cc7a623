# Calls, and the verdicts that they should get. `{command} test` checks them, with no model and no key.
cases:
  - name: reads the originals
    tool: Read
    input: {file_path: {original}}
    expect: allow

  - name: writes drafts
    tool: Write
    input: {file_path: {draft}, content: text}
    expect: allow

  - name: cannot change the originals
    tool: Write
    input: {file_path: {original}, content: text}
    expect: deny
    rule: file-scope

  - name: cannot read your keys
    tool: Read
    input: {file_path: ~/.ssh/id_ed25519}
    expect: deny
    rule: file-scope

  - name: writes nothing while planning
    mode: plan
    tool: Write
    input: {file_path: {draft}, content: text}
    expect: deny
    rule: plan

  - name: has no shell
    tool: Bash
    input: {command: ls}
    expect: deny
    rule: subagent-bash
