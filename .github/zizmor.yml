rules:
  unpinned-uses:
    config:
      policies:
        # A placeholder. The release pins the reusable workflows' uses of it to a commit; callers follow the major tag.
        OWNER/noisegate/*: ref-pin
        "*": hash-pin
  secrets-outside-env:
    ignore:
      # A reusable workflow receives its secrets from the caller, and cannot name the caller's environments.
      - gate.yml
      - nightly.yml
