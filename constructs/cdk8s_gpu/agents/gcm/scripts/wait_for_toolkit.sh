# A container gets the driver only as it is created. One that comes before the operator's toolkit is ready, as after
# a reboot, never gets it, and would report a sound node as faulty for good. So it ends, and the kubelet makes another.
toolkit_ready=/host/run/nvidia/validations/toolkit-ready
if [ ! -e "$toolkit_ready" ] && ! has_driver; then
  log "waiting for the GPU Operator's toolkit"
  until [ -e "$toolkit_ready" ] || has_driver; do sleep 5; done
  if ! has_driver; then
    log "the toolkit is ready; ending this container, so that the next one gets the driver"
    exit 0
  fi
fi
