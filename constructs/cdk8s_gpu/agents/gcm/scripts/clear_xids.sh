#!/bin/sh
# Run this after a GPU's reset, which leaves its XIDs in the kernel log. Those that have been seen then no longer count.
set -e
read -r boot </proc/sys/kernel/random/boot_id
seen=@xid_folder@/$boot
[ ! -e "$seen" ] || tee "$seen.cleared" <"$seen"
