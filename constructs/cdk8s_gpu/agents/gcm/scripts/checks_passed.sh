#!/bin/sh
# Usage: checks_passed.sh CONDITION...
# Exits with 1, which makes the detector set its condition to True, if the latest result of each check is a pass.
# Every other ending gives 0, since a command that fails by accident must not open a gate.
ending=0
trap 'exit "$ending"' EXIT HUP INT TERM

# An early answer would take the condition from a sound node whenever the agent restarts, so a result is waited for.
seconds=@seconds@
while :; do
  read -r uptime _ </proc/uptime || exit
  oldest=$(((${uptime%.*} - @max_age@) * 100)) # run_health_check.sh saves times in hundredths of a second.
  passed=0
  for condition do
    read -r status saved_at 2>/dev/null <"@results@/$condition" || continue
    # A result grows old if its check is killed before it can save the next.
    [ "$status" = 0 ] && [ "$saved_at" -gt "$oldest" ] || exit
    passed=$((passed + 1))
  done
  [ "$passed" -lt "$#" ] || break
  [ "$seconds" -gt 0 ] || exit
  seconds=$((seconds - 1))
  sleep 1
done
if [ "$passed" -gt 0 ]; then
  echo "These checks have run and pass: $*"
  ending=1
fi
