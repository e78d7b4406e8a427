# What the storm's tasks run; the first argument names one.

# Its output comes in pieces, so that a kill can fall between them.
submitted() {
  echo "task $CLAIMQ_ID"
  seq 2000
  echo "attempt $CLAIMQ_ATTEMPT"
}

piped() {
  while read -r task; do
    id=${task#*'"id":'}
    echo "{\"result\":\"task ${id%%,*}\"}"
  done
}

quick() {
  while read -r task; do
    id=${task#*'"id":'}
    echo "${id%%,*}" >>runs
    echo "{\"result\":\"task ${id%%,*}\"}"
  done
}

split() {
  if [ "$CLAIMQ_TYPE" = whole ] && [ "$CLAIMQ_CHILDREN" = 0 ]; then
    for part in 1 2 3; do
      claimq add part --parent "$CLAIMQ_ID" --key "$CLAIMQ_ID/$part" --max-retries 1000 >/dev/null || exit
    done
  else
    echo "$CLAIMQ_CHILDREN children"
  fi
}

"$@"
