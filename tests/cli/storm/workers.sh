# The storm's workers; the first argument names one. Each line of output is an answer that claimq gave:
#   claimed ID ATTEMPT TOKEN
#   COMMAND ID ATTEMPT EXIT_CODE
# Every write is signed with its attempt, so the history shows whose token made it.

take() {
  vars=$(claimq claim --wait --timeout 5m --shell "$@") || exit
  eval "$vars"
  announce
}

announce() {
  echo "claimed $CLAIMQ_ID $CLAIMQ_ATTEMPT $CLAIMQ_TOKEN"
}

act() {
  claimq "$@" "attempt $CLAIMQ_ATTEMPT"
  echo "$1 $CLAIMQ_ID $CLAIMQ_ATTEMPT $?"
}

# Some tasks always fail, and some fail once.
succeeds() {
  [ $((CLAIMQ_ID % 11)) -ne 0 ] && { [ $((CLAIMQ_ID % 3)) -ne 0 ] || [ "$CLAIMQ_ATTEMPT" -gt 1 ]; }
}

settle() {
  if succeeds; then act done --note; else act fail --reason; fi
}

shell() {
  while :; do
    take --lane jobs --lease 200ms
    act renew --note
    settle
    # This one dawdles past its lease, and races whoever takes the task back.
    take --lane jobs --lease 10ms
    claimq wait "$CLAIMQ_ID" --timeout 10ms 2>/dev/null
    settle
  done
}

# Its token is stale for certain: first while a rival holds the task, then after the rival has settled it.
overtaken() {
  id=$(claimq add overtaken --lane overtaken) || exit
  take "$id" --lease 1ms
  rival=$(claimq claim "$id" --wait --shell) || exit
  act "$@"
  (eval "$rival" && announce && settle)
  act "$@"
}

handler() {
  announce >>handlers.log
  if succeeds; then echo "attempt $CLAIMQ_ATTEMPT"; else echo "attempt $CLAIMQ_ATTEMPT" >&2 && exit 1; fi
}

"$@"
