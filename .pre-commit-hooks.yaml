- id: onward-lint
  name: onward lint
  description: Find what is no longer true in instruction files and the bank
  entry: onward lint
  language: python
  # A change to any file can make an instruction false, so the whole project is checked each time.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
