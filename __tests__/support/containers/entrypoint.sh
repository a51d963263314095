#!/bin/sh
# The program of every test image. It asks the test how to behave, and answers the probes /healthz and /live.
pod="namespace=$(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)&pod=$HOSTNAME&image=$IMAGE"
trap 'wget -q -O /dev/null "$BEHAVIOUR_URL/stop?$pod"; exit 0' TERM
mkdir /probes
touch /probes/live
httpd -p 8080 -h /probes 2>/dev/null

wget -q -O - "$BEHAVIOUR_URL/run?$pod" | while read -r step value; do
  case $step in
    log) printf '%s\n' "$value" ;;
    pass) touch "/probes/$value" ;;
    fail) rm -f "/probes/$value" ;;
    exit) exit "$value" ;;
  esac
done &
wait $!
