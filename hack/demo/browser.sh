#!/bin/sh
# Opens a URL in Chromium or Chrome, with a profile of its own that accepts the demo's key and no other bad certificate.
for program in chromium chromium-browser google-chrome "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
  command -v "$program" >/dev/null || continue
  # It refuses to start as root with its sandbox.
  [ "$(id -u)" != 0 ] || set -- --no-sandbox "$@"
  "$program" --user-data-dir="${DEMO_DIR:?}/browser" --ignore-certificate-errors-spki-list="${DEMO_KEY:?}" \
    --no-first-run --no-default-browser-check "$@" >>"$DEMO_DIR/browser.log" 2>&1 </dev/null &
  exit
done
echo "Found neither Chromium nor Chrome. Open this in your own browser: $*" >&2
exit 1
