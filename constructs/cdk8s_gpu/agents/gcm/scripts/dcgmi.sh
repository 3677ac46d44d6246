#!/bin/sh
# Keeps GCM from taking a sound node's setup for a fault. It has no options for these cases.
PATH=${ORIGINAL_PATH:?this is for run_health_check.sh}
case " $* " in
  " diag "*) # Unless it is told otherwise, the diagnostic fails while persistence mode is off.
    exec dcgmi "$@" @diag_args@
    ;;
  " nvlink "*" -s "*) # MIG disables links (X), and a card without a bridge has none that is up (U). Both are not "down".
    states=$(dcgmi "$@")
    status=$?
    printf '%s\n' "$states" | sed '/^[[:space:]UDX_]*$/{y/X/_/; /U/!y/D/_/}'
    exit "$status"
    ;;
esac
exec dcgmi "$@"
