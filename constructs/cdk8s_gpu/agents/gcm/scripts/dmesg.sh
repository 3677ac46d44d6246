#!/bin/sh
# GCM takes every XID in the kernel log for a fault, also one that a job's bug causes. So this shows it only those of
# the hardware. It keeps them on the node until the next boot, since the log wraps.
PATH=${ORIGINAL_PATH:?this is for run_health_check.sh}
hardware='NVRM: Xid \([^)]*\): (@xids@)(,|$)'
read -r boot </proc/sys/kernel/random/boot_id || exit
seen=@xid_folder@/$boot
log=$(dmesg "$@") || exit

# For grep, status 1 only means that no line is left.
select_lines() { grep -a "$@" || [ "$?" = 1 ]; }
# without FILE prints the lines of its input that the file does not have.
without() { if [ -e "$1" ]; then select_lines -vxFf "$1"; else cat; fi; }

logged=$(printf '%s\n' "$log" | select_lines -E "$hardware") || exit
new=$(printf '%s\n' "$logged" | without "$seen") || exit
[ -z "$new" ] || printf '%s\n' "$new" >>"$seen" || exit

printf '%s\n' "$log" | select_lines -v 'NVRM:.Xid' || exit
if [ -e "$seen" ]; then
  standing=$(select_lines -E "$hardware" "$seen") || exit
  printf '%s\n' "$standing" | without "$seen.cleared"
fi
