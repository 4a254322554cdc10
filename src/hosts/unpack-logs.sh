# Unpacks into $2 the archive that follows the line $1. What comes before that is a login script's greeting.
while IFS= read -r line && [ "$line" != "$1" ]; do :; done
exec tar -xof - --no-same-permissions -C "$2"
