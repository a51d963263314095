#!/usr/bin/env bash
# Runs a command in namespaces of its own, where a kubelet has no route out and can't change the machine. All that the
# command starts ends with it. The exit code is 77 where that is not allowed.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
namespaces=(--net --mount --uts --ipc --pid --fork --kill-child --mount-proc)

refuse() {
  echo "Real containers can't run here: $1." >&2
  exit 77
}

if [ $$ != 1 ] || [ "${1:-}" != --inside ]; then
  [ "$(id -u)" = 0 ] || refuse 'this user is not root'
  why=$(unshare "${namespaces[@]}" ip link add bridge0 type bridge 2>&1) || refuse "the namespaces can't be made ($why)"
  exec unshare "${namespaces[@]}" bash "$0" --inside "$@"
fi
shift

for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs "$folder"; done
for cgroup in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
  mount -o remount,bind,ro "$cgroup"
done
for folder in /proc/sys/vm /proc/sys/kernel; do mount --bind -o ro "$folder" "$folder"; done

# The kubelet insists on these settings, so it reads them from plain files.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1 \
  vm/panic_on_oom=0 kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

export NODE_IP=10.88.0.1 TMPDIR=/run/tmp
mkdir "$TMPDIR"
ip link set lo up
ip link add bridge0 type bridge
ip address add "$NODE_IP/16" dev bridge0
ip link set bridge0 up

# The shell stays as process 1, which reaps the orphans of containers.
trap 'exit 130' INT TERM
"$@" &
wait $!
