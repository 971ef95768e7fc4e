// Starts the installed Chromium or Firefox, so that it trusts the router's certificate and reaches nothing but loopback.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { chromium, firefox } = require("playwright-core");

const find = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();

// trust makes an NSS database with the last certificate of a chain as its CA. A browser that ignores certificate errors caches nothing.
function trust(folder, chain) {
  fs.mkdirSync(folder, { recursive: true });
  execFileSync("certutil", ["-N", "-d", `sql:${folder}`, "--empty-password"]);
  execFileSync("certutil", ["-A", "-d", `sql:${folder}`, "-n", "router", "-t", "C,,", "-a"], { input: chain.slice(chain.lastIndexOf("-----BEGIN")) });
}

const launchers = {
  chromium(home, chain) {
    trust(path.join(home, ".pki/nssdb"), chain);
    return chromium.launch({
      executablePath: find(process.env.CHROMIUM || "chromium"),
      env: { ...process.env, HOME: home },
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--no-proxy-server",
        "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--test-third-party-cookie-phaseout",
        // Starting fewer processes nearly halves the time. The rules for origins and cookies stay the same.
        "--disable-site-isolation-trials",
        "--renderer-process-limit=1",
        // This replaces Playwright's list, which turns off the partitioning of storage. The first two are from there.
        "--disable-features=AvoidUnnecessaryBeforeUnloadCheckSync,PaintHolding,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
      ],
    });
  },

  // The channel moz-firefox drives an ordinary Firefox, through WebDriver BiDi.
  async firefox(home, chain) {
    const profile = path.join(home, "profile");
    trust(profile, chain);
    const first = await firefox.launchPersistentContext(profile, {
      channel: "moz-firefox",
      executablePath: find(process.env.FIREFOX || "firefox-esr"),
      env: { ...process.env, HOME: home },
      firefoxUserPrefs: {
        "network.dns.forceResolve": "127.0.0.1",
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        // Playwright turns off the partitioning of cookies, which is Firefox's default.
        "browser.contentblocking.category": "custom",
        "network.cookie.cookieBehavior": 5,
        // A test cannot reach the dialog that asks whether to send a form again.
        "dom.confirm_repost.testing.always_accept": true,
        // As in Chromium, this saves processes. Playwright also cannot follow a page that returns from the back/forward cache.
        "fission.webContentIsolationStrategy": 0,
        "dom.ipc.processCount": 1,
        "dom.ipc.processPrelaunch.enabled": false,
        "browser.sessionhistory.max_total_viewers": 0,
      },
    });
    return first.browser();
  },
};

function launch(name, chain) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "workspace-routing-browser-"));
  process.on("exit", () => fs.rmSync(home, { recursive: true, maxRetries: 10 }));
  return launchers[name](home, chain);
}

module.exports = { launch };
