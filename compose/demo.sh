#!/usr/bin/env bash
# Feeds generated mail: 200 every ten seconds or so. It ends after about an hour, so that it cannot fill a disk.
set -euo pipefail

first=$(date +%s) # a seed that no earlier run has used, or the same mails would come again
for ((round = 0; round < ${DEMO_ROUNDS:-300}; round++)); do
    ((round == 0)) || sleep 10
    mailstencil generate --count 200 --seed $((first + round)) | mailstencil produce -
done
