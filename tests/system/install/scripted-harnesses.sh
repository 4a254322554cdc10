# pytest-benchmark, Vitest 4 and the oldest tinybench that the harness supports. The project's own Vitest is version 5.
if [ ! -x "$TOOLS/pytest/bin/pytest" ]; then
  python3 -m venv "$TOOLS/pytest"
  "$TOOLS/pytest/bin/pip" install --quiet pytest==9.2.0 pytest-benchmark==5.3.1 pytest-cov pytest-xdist
fi
[ -x "$TOOLS/vitest4/node_modules/.bin/vitest" ] ||
  npm install --prefix "$TOOLS/vitest4" --silent --no-audit --no-fund vitest@4.1.12 tinybench@2.9.0
