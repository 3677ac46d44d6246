#!/bin/sh
# Hands the objects of @module@.py over from Helm to the rendered files, or back. Read it before you run it.
#
#   sh @module@_takeover.sh take-over CONTEXT FOLDER    FOLDER is one cluster's output, such as dist/prod
#   sh @module@_takeover.sh roll-back CONTEXT
#
# CONTEXT is the kube context, and every command names it. The script stops at the first failure, and can be run again.
# Each rollout may take as long as TIMEOUT says. The default is 30m.
set -eu

# These files are applied, which keeps what others have added to the objects, such as finalizers.
objects='@objects@
'
# These replace the live workloads whole and in this order. Applying them would leave fields that Helm set.
workloads='@workloads@
'
# The constructs take these workloads over. Any other file is passed over if you have taken it out of the module.
adopted='@adopted@
'
# The release does not have these, so the way back deletes them.
added='@added@
'
# Whether the chart is one part of a larger release, which Helm must go on managing.
release_stays=@stays@
# The annotations of this workload say which release it belongs to.
witness=@witness@
witness_namespace=@namespace@

# Without these, the new pods would be refused after the old ones have stopped.
require_needed() {
@needed@
}

# These would act on what the old pods leave behind as they stop. Their own replacement starts them again.
pause_controllers() {
@paused@
}

# These served only the old pods.
remove_superseded() {
@superseded@
}

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

kube() { kubectl --context="$context" "$@"; }
remove() { kube delete "$1" --namespace="$2" --ignore-not-found; }
of_witness() { kube get "$witness" --namespace="$witness_namespace" -o "jsonpath={.metadata.$1}"; }
helm_secrets() { kube "$@" --namespace="$release_namespace" --selector="owner=helm,name=$release"; }

require() {
  kube get "$1" --namespace="$witness_namespace" -o name > /dev/null || fail "$1 is missing. Create it, and run this again."
}

pause() {
  kube scale "$1" --namespace="$witness_namespace" --replicas=0
  kube rollout status "$1" --namespace="$witness_namespace" --timeout="${TIMEOUT:-30m}"
}

create_if_missing() {
  live=$(kube get -f "$1" --ignore-not-found -o name)
  if [ -z "$live" ]; then kube create --save-config="$2" -f "$1"; fi
}

# Copies the named files of FOLDER into a folder of the record.
gather() {
  rm -rf "${record:?}/$1"
  mkdir "$record/$1"
  for name in $2; do
    for file in "$folder"/*/"$name"; do
      if [ -f "$file" ]; then cp "$file" "$record/$1/"; fi
    done
  done
}

# Flux would undo the takeover, or uninstall the release once its HelmRelease is deleted.
require_flux_suspended() {
  owner=$(of_witness 'labels.helm\.toolkit\.fluxcd\.io/name')
  [ -n "$owner" ] || return 0
  owner_namespace=$(of_witness 'labels.helm\.toolkit\.fluxcd\.io/namespace')
  suspended=$(kube get "helmreleases.helm.toolkit.fluxcd.io/$owner" --namespace="$owner_namespace" -o 'jsonpath={.spec.suspend}')
  [ "$suspended" = true ] || fail "Flux manages this release. Commit spec.suspend: true on HelmRelease $owner first."
}

# Saves the way back, once. `release` is written last, and says that the record is whole.
save_record() {
  [ ! -f "$record/release" ] || return 0
  require_flux_suspended
  release=$(of_witness 'annotations.meta\.helm\.sh/release-name')
  release_namespace=$(of_witness 'annotations.meta\.helm\.sh/release-namespace')
  revision=
  rm -rf "$record/secrets" "$record/added" "$record/retired"
  mkdir "$record/secrets" "$record/added"
  if [ -n "$release" ]; then
    revision=$(kube get secrets --namespace="$release_namespace" --selector="owner=helm,name=$release,status=deployed" \
      -o 'jsonpath={.items[*].metadata.labels.version}')
    case $revision in
      '' | *[!0-9]*) fail "Helm's Secrets do not hold one deployed revision of $release, so there would be no way back." ;;
    esac
    secrets=$(helm_secrets get secrets -o name)
    for secret in $secrets; do
      kube get "$secret" --namespace="$release_namespace" -o yaml > "$record/secrets/${secret#*/}.yaml"
    done
  else
    echo "No Helm release owns $witness, as under Argo CD. There is none to save or to retire."
  fi
  for name in $added; do
    [ -f "$record/ours/$name" ] || continue
    live=$(kube get -f "$record/ours/$name" --ignore-not-found -o name)
    if [ -z "$live" ]; then cp "$record/ours/$name" "$record/added/"; fi
  done
  printf '%s\n' "$release" "$release_namespace" "$revision" > "$record/release.part"
  mv "$record/release.part" "$record/release"
}

read_record() {
  { read -r release && read -r release_namespace && read -r revision; } < "$record/release"
}

# What the cluster's facts or your own changes add, such as a quota or an account. Nothing that exists is changed.
create_prerequisites() {
  for file in "$folder"/0-cluster/*.yaml "$folder"/1-agents/serviceaccount_*.yaml "$folder"/1-agents/role*.yaml \
    "$folder"/1-agents/clusterrole*.yaml "$folder"/1-agents/configmap_*.yaml; do
    if [ -f "$file" ] && [ ! -f "$record/ours/${file##*/}" ]; then create_if_missing "$file" true; fi
  done
}

replace_workload() {
  create_if_missing "$1" true
  kube replace --save-config -f "$1"
  strategy=$(kube get -f "$1" -o 'jsonpath={.spec.updateStrategy.type}')
  if [ "$strategy" != OnDelete ]; then
    kube rollout status -f "$1" --timeout="${TIMEOUT:-30m}"
    return
  fi
  # The old pods need the old account, so the script must not go on while one is left.
  generation=$(kube get -f "$1" -o 'jsonpath={.metadata.generation}')
  kube wait -f "$1" --for="jsonpath={.status.observedGeneration}=$generation" --timeout="${TIMEOUT:-30m}" > /dev/null
  counts=$(kube get -f "$1" -o 'jsonpath=0{.status.updatedNumberScheduled}/0{.status.currentNumberScheduled}')
  [ "${counts%/*}" -eq "${counts#*/}" ] || fail "Its strategy is OnDelete. Delete its old pods, and run this again."
}

take_over() {
  (umask 077 && mkdir -p "$record")
  echo '*' > "$records/.gitignore"
  gather objects "$objects"
  gather ours "$objects $workloads"
  for name in $adopted; do
    [ -f "$record/ours/$name" ] ||
      fail "$folder lacks $name. Call add_agents of @module@.py in your app, keep its workloads, and synthesize."
  done
  save_record
  read_record

  create_prerequisites
  if [ -n "$(ls "$record/objects")" ]; then kube apply -f "$record/objects"; fi
  require_needed
  pause_controllers
  for name in $workloads; do
    if [ -f "$record/ours/$name" ]; then replace_workload "$record/ours/$name"; fi
  done

  if [ "$release_stays" = yes ]; then
    kube annotate -f "$record/ours" --overwrite helm.sh/resource-policy=keep
    echo "Taken over. Now upgrade the larger release with this chart turned off. Helm then deletes what is left of it."
    return
  fi
  # Helm keeps a release in Secrets. Deleting them runs no hook and touches no other object.
  if [ -n "$release" ]; then
    touch "$record/retired"
    helm_secrets delete secrets
  fi
  kube annotate -f "$record/ours" meta.helm.sh/release-name- meta.helm.sh/release-namespace- > /dev/null
  kube label -f "$record/ours" app.kubernetes.io/managed-by- helm.sh/chart- \
    helm.toolkit.fluxcd.io/name- helm.toolkit.fluxcd.io/namespace- > /dev/null
  remove_superseded
  printf 'Taken over. Keep %s for as long as you may want to roll back.\n' "$record"
}

roll_back() {
  [ -d "$record" ] || fail "There is no record of a takeover in this cluster: $record is missing."
  if [ ! -f "$record/release" ]; then
    echo "There is nothing to roll back."
    return
  fi
  read_record
  [ -n "$release" ] || fail "No Helm release owned these objects. Sync the old Application with Replace=true."
  if [ -f "$record/retired" ]; then
    for file in "$record"/secrets/*.yaml; do create_if_missing "$file" false; done
  fi
  version=$(helm version --short)
  case $version in
    v3.*) set -- --force ;;
    *) set -- --force-replace --server-side=false ;;
  esac
  helm rollback "$release" "$revision" --kube-context="$context" --namespace="$release_namespace" --no-hooks "$@" \
    --wait --timeout="${TIMEOUT:-30m}"
  if [ -n "$(ls "$record/added")" ]; then kube delete -f "$record/added" --ignore-not-found; fi
  rm "$record/release"
  echo "Rolled back. Helm manages $release again."
}

case "${1:-} $#" in
  'take-over 3' | 'roll-back 2') context=$2 folder=${3:-} ;;
  *) fail "Usage: sh $0 take-over CONTEXT FOLDER, or: sh $0 roll-back CONTEXT" ;;
esac
[ -n "$context" ] || fail "CONTEXT is empty. Give a name that 'kubectl config get-contexts' lists."

# Helm's history of the release may hold secrets, so Git ignores it. Each cluster and release has a record of its own.
cluster=$(kube get namespace kube-system -o 'jsonpath={.metadata.uid}')
records=$(dirname -- "$0")/.helm-records
record=$records/$cluster/@module@

if [ "$1" = take-over ]; then take_over; else roll_back; fi
