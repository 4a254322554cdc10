# moto emulates AWS, cfn-lint checks the stack's template, and each node boots in a bubblewrap sandbox.
apt_install bubblewrap curl iproute2 openssh-client openssh-server python3-venv &
apt_pid=$!
specs='moto[server]==5.2.7 cfn-lint==1.64.0'
if [ "$(cat "$TOOLS/aws/.specs" 2>/dev/null)" != "$specs" ]; then
  python3 -c 'import ensurepip' 2>/dev/null || wait "$apt_pid"
  python3 -m venv --clear "$TOOLS/aws"
  # uv installs these in a fraction of pip's time.
  "$TOOLS/aws/bin/pip" install --quiet --disable-pip-version-check uv
  read -ra packages <<<"$specs"
  "$TOOLS/aws/bin/uv" pip install --quiet --python "$TOOLS/aws/bin/python" "${packages[@]}"
  echo "$specs" >"$TOOLS/aws/.specs"
fi
wait "$apt_pid"
