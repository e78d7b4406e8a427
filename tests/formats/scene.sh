#!/bin/sh -e
# Fills the empty queue in CLAIMQ_DB with a little of everything, using the `claimq` on the PATH, whose format is
# the first argument. It prints what that release then answers, which every later release must answer too. It needs jq.
#
#   CLAIMQ_DB=scene.db ../scene.sh 3 scene.jsonl > scene.json
#   CLAIMQ_DB=postgres:///ops ../scene.sh 3 /dev/null > postgres.json
#   pg_dump --schema claimq --no-owner --no-privileges --inserts ops > postgres.sql
format=$1 export=$(realpath "$2")
case $CLAIMQ_DB in *://*) ;; *) CLAIMQ_DB=$(realpath "$CLAIMQ_DB") ;; esac
exec 3>&1 >/dev/null
cd /

claimq init
claimq account add lead --staff
claimq account add doer
lead=$(claimq account key lead) doer=$(claimq account key doer)
export CLAIMQ_KEY="$lead"
as_doer() { CLAIMQ_KEY=$doer claimq "$@"; }

# Task 1 has two attempts with output, task 2 has failed, and task 3 waits for it.
claimq submit --lane builds --max-retries 1 -- sh -c 'echo "try $CLAIMQ_ATTEMPT, naïvely"; [ "$CLAIMQ_ATTEMPT" = 2 ]'
claimq submit --lane builds -- sh -c 'echo broken >&2; exit 3'
claimq work --commands --trust me --drain --backoff 0s || true
claimq add Ship --blocked-by 2 --due 2140-01-01 --tag release --set size=3 --description 'Mind the *gap*.'

# Task 4 is a plan, with one child in review and one that has a question.
claimq add Launch --lane site
claimq add Draft --parent 4 --assign doer
claimq add Price --parent 4 --assign doer
as_doer done 5 --result drafted
as_doer fail 6 --needs-human --reason 'Which currency?'
claimq add Discarded
claimq trash 7

claimq lane limit images 2
claimq lane rate crawl 10/5s
claimq schedule add weekly Water the plants --cron '0 9 * * 1' --tz Europe/Oslo --lane chores
claimq schedule submit nightly --every 1d --lane chores -- true
claimq schedule run weekly
claimq schedule pause nightly

if [ "$format" -ge 3 ]; then
  claimq init --lease 20m
  claimq add Tidy --after 2 --lane site
  claimq edit 3 --priority high
  claimq lane keep images 30d
  claimq schedule edit weekly --keep 100
  claimq notify add log --on review_wanted -- cat
  add_only=$(claimq account key doer --add-only --lane builds)
fi

# Prints an object with the answer to each of some commands, less the fields that move with the clock.
answers() {
  for line in 'log --since 0' 'list --all' 'show 1' 'show 4' 'output 1 --attempt 1' 'output 1' 'output 2' \
    'schedule list' 'lane list' inbox; do
    claimq $line --json | jq -cs --arg line "$line" '{($line): del(.. | .completions?, .late?)}'
  done | jq -s add
}
exported=$(answers)
claimq export >"$export"

# An export has no claims, so they come after it.
leased=$(claimq add Resize --lane images --mutex disk --assign doer)
token=$(as_doer claim "$leased" --lease 36500d --json | jq -r .token)
as_doer start "$(claimq add Think --assign doer)"
jq -cn --arg lead "$lead" --arg doer "$doer" --arg add_only "$add_only" --arg claim "$leased --token $token" \
  --argjson exported "$exported" --argjson held "$(answers)" '$ARGS.named' >&3
