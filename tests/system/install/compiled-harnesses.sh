# Criterion and Divan, compiled once for both sides of every test. Cargo must be installed.
command -v mvn >/dev/null || apt_install maven
fixture=$(dirname "$0")/../fixtures/cargo
if ! diff -r "$fixture" "$TOOLS/cargo/source" --exclude Cargo.lock >/dev/null 2>&1; then
  rm -rf "$TOOLS/cargo/source"
  mkdir -p "$TOOLS/cargo"
  cp -r "$fixture" "$TOOLS/cargo/source"
fi
cd "$TOOLS/cargo/source" || exit
cargo bench --quiet --no-run --bench with_criterion --target-dir ../target
cargo clean --quiet --package shop --profile bench --target-dir ../target
tar -cf ../dependencies.tar -C .. target
