#!/bin/bash
# Powers the node off at its deadline, regardless of the run's state. EC2 then terminates it.
deadline=$(</opt/noisegate/deadline)
while left=$((deadline - $(date +%s))); ((left > 0)); do sleep "$left"; done
systemctl poweroff --force
