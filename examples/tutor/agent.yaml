name: tutor
prompt: |
  You help a teacher prepare lessons. Work from the sources, keep what you learn
  in your notes, and put each lesson plan in drafts.

sources: {dir: sources}     # read and searched, never changed
knowledge: {dir: notes}     # the agent's wiki
extraWritableDirs: [drafts]
memory: true                # what the teacher says of themselves

deniedPaths: [sources/grades.csv]

# Every file is untrusted by default. Only pupils write these, so only they make remembering need a yes.
untrusted: {paths: [sources/inbox]}
