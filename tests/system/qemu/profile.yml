noSmt: required
oneSocket: required
idlePoll: required
shallowCStates: required
hugePages: required
dataVolume: required
readahead: required
