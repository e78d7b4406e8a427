complete --keep-order --exclusive --command claimq --arguments "(CLAIMQ_COMPLETE=fish claimq -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
