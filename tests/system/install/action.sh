#!/usr/bin/env bash
# Node 24, which runs the action, and its type declarations; GitHub's OpenAPI description, against which the fake GitHub
# server is validated; and recorded event payloads.

# npm_file PACKAGE VERSION FILE NAME: keeps one file of a package that unpacks to far more, as $TOOLS/NAME.json
npm_file() {
  local kept=$4-$2.json download
  if [ ! -f "$TOOLS/$kept" ]; then
    download=$(mktemp -d)
    (cd "$download" && npm pack --silent "$1@$2" >/dev/null)
    tar -xzOf "$download"/*.tgz "package/$3" >"$TOOLS/$kept.part"
    mv "$TOOLS/$kept.part" "$TOOLS/$kept"
    rm -r "$download"
  fi
  ln -sf "$kept" "$TOOLS/$4.json"
}

conda_install node24 'nodejs=24' &
node_install=$!
npm_file @octokit/openapi 24.0.0 generated/api.github.com.json github-openapi
npm_file @octokit/webhooks-examples 7.6.1 api.github.com/index.json github-events
types=@types/node@24.19.3
if [ "$(cat "$TOOLS/node24-types/.specs" 2>/dev/null)" != "$types" ]; then
  npm install --silent --no-audit --no-fund --no-package-lock --prefix "$TOOLS/node24-types" "$types"
  echo "$types" >"$TOOLS/node24-types/.specs"
fi
wait "$node_install"
