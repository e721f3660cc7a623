cases:
  - name: reads the sources
    tool: Read
    input: {file_path: sources/tides.md}
    expect: allow

  - name: cannot read the grades
    tool: Read
    input: {file_path: sources/grades.csv}
    expect: deny
    rule: file-scope

  - name: cannot change a source
    tool: Write
    input: {file_path: sources/tides.md, content: text}
    expect: deny
    rule: file-scope

  - name: reaches its notes only through the knowledge tools
    tool: Write
    input: {file_path: notes/index.md, content: text}
    expect: deny
    rule: file-scope

  - name: remembers what the teacher said
    words: My lessons last forty minutes.
    tool: remember
    input: &lesson-length
      name: lesson-length
      type: user
      description: Length of a lesson
      body: Plan for forty minutes.
      quote: my lessons last forty minutes
    expect: allow

  - name: asks before remembering, once it has read a pupil's message
    words: My lessons last forty minutes.
    exposed: true
    tool: remember
    input: *lesson-length
    expect: ask
    rule: untrusted-content
