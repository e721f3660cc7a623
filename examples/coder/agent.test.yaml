cases:
  - name: edits the program
    tool: Edit
    input: {file_path: app/slug.sh, old_string: a, new_string: b}
    expect: allow

  - name: cannot read the rest of the project
    tool: Read
    input: {file_path: private/roadmap.txt}
    expect: deny
    rule: file-scope

  - name: has no shell of its own
    tool: Bash
    input: {command: sh app/test.sh}
    expect: deny
    rule: subagent-bash

  - name: the builder runs commands without asking
    as: builder
    tool: Bash
    input: {command: sh app/test.sh}
    expect: allow

  - name: the builder runs nothing while planning
    as: builder
    mode: plan
    tool: Bash
    input: {command: sh app/test.sh}
    expect: deny
    rule: plan

  - name: starts no other subagent
    tool: Agent
    input: {subagent_type: general-purpose, prompt: Look around.}
    expect: deny
    rule: subagent-type
