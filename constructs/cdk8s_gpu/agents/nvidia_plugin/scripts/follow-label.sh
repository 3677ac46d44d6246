#!/bin/sh
# Links the config that the node's label names: once if ONESHOT is true, and otherwise whenever the label changes.
#
# From v0.18.2, config-manager links the default config before it has read its node. So it only makes a link
# of our own here, and its choice is passed on once it has settled.
wanted_link=${CONFIG_FILE_DST%/*}/wanted
grace_seconds=5

run_watcher() {
    ONESHOT=false SEND_SIGNAL=false DEFAULT_CONFIG='' FALLBACK_STRATEGIES=empty CONFIG_FILE_DST=$wanted_link \
        exec config-manager "$@"
}

# Every node has this label, and no file in this folder is named after its value. So this ends once the node is read.
echo "Reading the node $NODE_NAME"
run_watcher --node-label=kubernetes.io/os --config-file-srcdir="${0%/*}" 2>&1 | while read -r line; do
    case $line in *reflector*) printf '%s\n' "$line" ;; esac # These say why the API server does not answer.
done
rm -f "$wanted_link"

run_watcher &
watcher=$!
trap 'kill "$watcher" 2>/dev/null' EXIT
trap 'exit 0' TERM

linked=''
while kill -0 "$watcher" 2>/dev/null; do
    wanted=$(readlink "$wanted_link")
    # /dev/null stands both for a node without the label, and for one that has not been read yet.
    if [ "$wanted" = /dev/null ] && [ "$grace_seconds" -gt 0 ]; then
        grace_seconds=$((grace_seconds - 1))
    elif [ -n "$wanted" ] && [ "$wanted" != "$linked" ]; then
        name=${wanted##*/}
        if [ "$wanted" = /dev/null ]; then name=$DEFAULT_CONFIG; fi
        # This makes the agent's link, and signals the agent if SEND_SIGNAL is true and the link has changed.
        config-manager --oneshot --default-config="$name" || exit
        if [ "$ONESHOT" = true ]; then exit 0; fi
        linked=$wanted
    fi
    sleep 1
done
exit 1 # The watcher has said why it ended, such as that the label names no config.
