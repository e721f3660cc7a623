name: trial
engine: api
memory: true
sources: {dir: sources}
extraWritableDirs: [drafts]
askTools: [Edit]
untrusted: {paths: [sources]}
subagents:
  helper: {description: Helps., prompt: You help., tools: [Read, Edit]}
