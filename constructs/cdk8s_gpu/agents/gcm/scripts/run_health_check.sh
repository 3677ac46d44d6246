#!/bin/sh
# Usage: run_health_check.sh [--within=SECONDS] [--record=CONDITION] ARGUMENT...
# Runs one GCM check for node-problem-detector. Prints its verdict, and exits with 0 or 1 before the detector's time-out.
# The detector reads any other ending as Unknown, which its metrics show as healthy.
status=1
record=

# Times are in hundredths of a second, on a clock that is never set.
now() { read -r uptime _ </proc/uptime && echo "${uptime%.*}${uptime#*.}"; }

# save NAME TEXT. A reader sees all of the old text or all of the new.
save() { { echo "$2" >"@results@/.$1.$$" && mv -f "@results@/.$1.$$" "@results@/$1"; } 2>/dev/null; }

# A result that cannot be saved must not leave an earlier pass standing.
trap '[ -z "$record" ] || save "$record" "$status $(now)" || rm -f "@results@/$record"; exit $((status != 0))' EXIT
trap 'status=1; echo "the check was interrupted by a signal"; exit' HUP INT TERM

seconds=@seconds@
case ${1-} in --within=*) seconds=${1#*=} && shift ;; esac
case ${1-} in --record=*) record=${1#*=} && shift ;; esac

# A tenth of the time is kept back for reporting.
reserve=$((seconds < 2 ? 50 : seconds < 10 ? 100 : seconds < 100 ? seconds * 10 : 1000))
deadline=$(($(now) + seconds * 100 - reserve))
time_left() { echo $((deadline - $(now))); }

# The node's labels may come late, so each round asks for them. While the API server is away, its last answer holds.
expected_gpus() {
  left=$(time_left)
  if answer=$(timeout -s KILL "$((left < 1000 ? left / 2 + 1 : 500))e-2" python3 "${0%/*}/expected_gpus.py"); then
    save gpu-count "$answer"
    echo "$answer"
  else
    cat "@results@/gpu-count"
  fi
} 2>/dev/null

# These lines of an NVML check are no fault. A GPU may have no ECC, or no rows to remap.
harmless='[a-z_]+ check: (exit_code: ExitCode\.OK, .*|GPU [0-9]+: pynvml error: Not Supported\.)'

# Arguments stay text: only these two placeholders are filled in.
placeholder="\${NODE_IP}"
for word do
  shift
  if [ "$word" = "--gpu_num=\${GPU_COUNT}" ]; then
    count=$(expected_gpus)
    case $count in
      '' | *[!0-9]*) echo "the node's labels could not be read, so its number of GPUs is not known" && exit ;;
      0) # Any number will do but none, and GCM can only compare.
        count=1
        harmless="$harmless|gpu_num check: .*, Number of GPUs present, [1-9][0-9]*, is different than expected, 1"
        ;;
    esac
    word=--gpu_num=$count
  fi
  filled=
  while [ "${word#*"$placeholder"}" != "$word" ]; do
    filled=$filled${word%%"$placeholder"*}${NODE_IP-}
    word=${word#*"$placeholder"}
  done
  set -- "$@" "$filled$word"
done

# The checks prefer a program in this folder to the image's.
export ORIGINAL_PATH="$PATH"
PATH=${0%/*}:$PATH

# A process that is stuck in the driver cannot be killed, and keeps its output open. So nothing here waits for it:
# with KILL, timeout ends along with its process group, and sed stops at the status and not at the end of the output.
attempt() {
  {
    left=$(time_left)
    timeout -s KILL "$((left > 0 ? left : 1))e-2" "$@" 2>&1 &
    wait "$!"
    ended=$?
    kill -s KILL -- "-$!"
    printf '\nattempt ended with %s\n' "$ended"
  } 2>/dev/null | sed '/^attempt ended with [0-9]*$/q'
}

skip() {
  status=0
  echo "OK - skipped, since $1"
  exit
}
if [ "${1-} ${2-}" = "check-dcgmi diag" ]; then
  if attempt nvidia-smi --query-gpu=mig.mode.current --format=csv,noheader | grep -qx Enabled; then
    skip "DCGM does not diagnose a node with MIG"
  fi
  if attempt nvidia-smi -q -d PIDS | grep -qE '^ *Type *: (C\+)?G$'; then
    skip "DCGM takes a graphics process for a fault"
  fi
fi

# The message is the start of what is printed, and a sink may print records after the verdict.
printed() { printf '%s\n' "${output%attempt ended with *}"; }
last_line() { printed | grep -aE "$1" | tail -n 1; }

# An NVML check's verdict has a line for each GPU or test. It passes if all are harmless, or shows the first that is not.
judge_each_line() {
  lines=$(printed | sed -nE '/^(WARNING|CRITICAL) - /,/^$/{s/^(WARNING|CRITICAL) - [^.]*\. //; /./p}')
  complaints=$(printf '%s\n' "$lines" | grep -avxE "$harmless")
  if [ "$?" = 1 ]; then
    status=0
    verdict="OK - nothing is wrong with what these GPUs support"
  elif [ -n "$complaints" ]; then
    verdict="${verdict%% *} - $(printf '%s\n' "$complaints" | head -n 1)"
  fi
}

retries=@retries@
delay=@retry_delay@
verdict=
while :; do
  # shellcheck disable=SC1003,SC2016
  output=$(attempt health_checks "$@" @common_args@)
  case $output in
    *"attempt ended with "*) status=${output##* } ;;
    *) status=137 ;;
  esac
  if [ "$status" = 137 ] && [ "$(time_left)" -le 0 ]; then
    verdict="timed out: no result within $seconds s${verdict:+. Before that: $verdict}"
    break
  fi
  verdict=$(last_line '^(OK|WARNING|CRITICAL|UNKNOWN) - ')
  [ -n "$verdict" ] || verdict=$(last_line '[^[:space:]]')
  case $status:$verdict in
    *:)
      verdict="health_checks printed nothing and exited with $status"
      status=1
      ;;
    [!0]*:OK*) verdict="health_checks exited with $status after: $verdict" ;;
    1:WARNING* | 2:CRITICAL*) [ "${1-}" != check-nvidia-smi ] || judge_each_line ;;
  esac
  if [ "$status" = 0 ] || [ "$retries" -eq 0 ] || [ "$(time_left)" -le $((delay * 100 + 100)) ]; then
    break
  fi
  retries=$((retries - 1))
  sleep "$delay"
  [ "$(time_left)" -gt 0 ] || break
done
printf '%s\n' "$verdict"
