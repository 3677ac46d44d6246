# Without an answer the check of the number of GPUs would fail, and the detector would report that on a sound node.
until timeout -s KILL 20 python3 "${0%/*}/expected_gpus.py" >@results@/gpu-count; do
  log "cannot read this node's labels from the API server; trying again in 5 s"
  sleep 5
done
