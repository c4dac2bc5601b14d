#!/usr/bin/env bash
# A real one-node Slurm on loopback, for trying `aeae run --slurm`. It needs Debian's slurm-wlm,
# keeps all its files in DIR, and runs until it is stopped. Jobs in `urgent` pre-empt those in `main`.
# The partition `short` allows 20 minutes.
#
#   scripts/one-node-slurm.sh DIR &
#   SLURM_CONF=DIR/slurm.conf aeae run STUDY.jsonnet -o OUT --slurm main
set -euo pipefail
PATH=$PATH:/usr/sbin

# Slurm listens at the address of the host's name. If that is not loopback, take a private name.
address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }' || true)
if [[ $address != 127.* ]]; then
  exec unshare --uts bash -c 'hostname localhost && exec "$@"' - "$0" "$@"
fi

mkdir -p "${1:?Usage: $0 DIR}"/{state,spool}
folder=$(realpath "$1")
host=$(hostname -s)
read -r controller_port node_port < <(python3 -c '
import socket
listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(listener.getsockname()[1] for listener in listeners))')

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=aeae
SlurmctldHost=$host($address)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
# A requeued job waits for its old credential to expire.
AuthInfo=socket=$folder/munge.socket,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=10
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=$address CPUs=$(getconf _NPROCESSORS_ONLN)
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
PartitionName=short Nodes=ALL PriorityTier=1 MaxTime=20
CONF

stop() { # the jobs first: the node's daemon waits for them, and they for the controller
  timeout 5 scancel --me 2>/dev/null || true
  timeout 30 bash -c 'while [[ $(squeue --noheader 2>/dev/null) ]]; do sleep 0.5; done' || true
  kill $(jobs -p) 2>/dev/null || true
  sleep 2
  kill -KILL $(jobs -pr) 2>/dev/null || true
}
trap stop EXIT

[[ -f $folder/munge.key ]] || mungekey --create --keyfile "$folder/munge.key"
munged --foreground --force --socket "$folder/munge.socket" --key-file "$folder/munge.key" \
  --pid-file "$folder/munged.pid" --seed-file "$folder/munged.seed" 2>"$folder/munged.log" &
until [[ -S $folder/munge.socket ]]; do kill -0 $!; sleep 0.1; done
slurmctld -D 2>"$folder/slurmctld.log" &
slurmd -D 2>"$folder/slurmd.log" &

for _ in {1..60}; do
  if [[ $(sinfo --noheader --partition main --format %T 2>/dev/null) == idle ]]; then
    echo "Ready: export SLURM_CONF=$SLURM_CONF"
    wait -n
    exit 1
  fi
  sleep 1
done
echo "Slurm did not start. See the logs in $folder." >&2
exit 1
