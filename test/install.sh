#!/bin/bash
# Installs the programs in both documented ways, outside the checkout, and checks that
# they report their version and run the demo.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
scratch=$(mktemp -d)
demo=
trap '[[ -z $demo ]] || kill "$demo"; rm -rf "$scratch"' EXIT

fail() {
  echo "install: $*" >&2
  exit 1
}

# check DIRECTORY VERSION WAY
check() {
  local program url
  for program in "${programs[@]}"; do
    [[ $("$1/$program" --version) == "$program version "*"$2" ]] || fail "$1/$program does not report version $2"
  done
  : >demo.out
  "$1/allot" demo --listen 127.0.0.1:0 --http 127.0.0.1:0 >demo.out 2>&1 &
  demo=$!
  for _ in $(seq 300); do
    url=$(awk '/Web UI/ { print $NF }' demo.out)
    [[ -z $url ]] || break
    sleep 0.1
  done
  [[ -n $url ]] || fail "the demo of $1 printed no web address: $(cat demo.out)"
  [[ $(curl --silent --show-error --fail "$url/ws/v1/partition/default/queues") == *'"queuename":"root"'* ]] || fail "the demo of $1 has no queues"
  [[ $(curl --silent --show-error --fail --location "$url/") == *'<html'* ]] || fail "the demo of $1 has no web UI"
  kill "$demo"
  wait "$demo" || fail "the demo of $1 did not stop cleanly: $(cat demo.out)"
  demo=
  echo "ok  $3: ${programs[*]} at $2"
}

programs=(cmd/*)
programs=("${programs[@]#cmd/}")
platform=$(go env GOOS)-$(go env GOARCH)
make --silent dist DIST="$scratch" PLATFORMS="$platform" VERSION=v0.0.0-check

# A repository of the files as they are now stands in for the module's own.
git init --quiet --bare "$scratch/origin"
origin=(git --git-dir "$scratch/origin" --work-tree . -c user.name=check -c user.email=check@localhost -c commit.gpgsign=false)
"${origin[@]}" add --all
"${origin[@]}" commit --quiet --message check
commit=$("${origin[@]}" rev-parse --short=12 HEAD)

cd "$scratch"
shasum -a 256 --check --quiet allot-v0.0.0-check.sha256
tar -xzf "allot-v0.0.0-check-$platform.tar.gz"
check "$scratch/allot-v0.0.0-check-$platform" v0.0.0-check archive
for file in deploy/helm/allot/Chart.yaml deploy/monitoring/alerts.yaml examples/perf/published.yaml examples/workloads/teams.yaml proto/allot/v1/scheduler.proto; do
  [[ -f allot-v0.0.0-check-$platform/$file ]] || fail "the archive lacks $file"
done

GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0="url.file://$scratch/origin.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
  GIT_CONFIG_KEY_1=protocol.file.allow GIT_CONFIG_VALUE_1=always \
  GOPRIVATE="$module" GOBIN="$scratch/gobin" go install "$module/cmd/...@$commit"
check "$scratch/gobin" "$commit" "go install"
