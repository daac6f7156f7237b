// Drives headless Chromium over its debugging pipe: node browser.mjs CHROMIUM PROFILE < steps.json
//
// Each step is a list: the name of an action below, and its arguments. Prints, as JSON, each step's
// result, the pages' errors, and what they requested besides themselves.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--remote-debugging-pipe",
  `--user-data-dir=${process.argv[3]}`,
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

const browser = spawn(process.argv[2], FLAGS, {
  stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
});
const report = { results: [], errors: [], requests: [] };
const replies = new Map();
let sessionId;
const loaded = new Set();
let onLoad;

const EVENTS = {
  "Page.lifecycleEvent": ({ name, loaderId }) => {
    if (name === "load") loaded.add(loaderId);
    onLoad?.();
  },
  "Page.javascriptDialogOpening": ({ message }) => {
    report.errors.push(`dialog: ${message}`);
    send("Page.handleJavaScriptDialog", { accept: false });
  },
  "Runtime.exceptionThrown": ({ exceptionDetails: { exception, text } }) =>
    report.errors.push(exception?.description ?? text),
  "Runtime.consoleAPICalled": ({ args }) => report.errors.push(`console: ${args[0]?.value}`),
  "Log.entryAdded": ({ entry }) => report.errors.push(entry.text),
  "Network.requestWillBeSent": ({ type, request }) => {
    if (type !== "Document" && !request.url.startsWith("data:")) report.requests.push(request.url);
  },
};

let unread = "";
browser.stdio[4].setEncoding("utf8").on("data", (chunk) => {
  const messages = (unread + chunk).split("\0");
  unread = messages.pop();
  for (const message of messages.map((text) => JSON.parse(text))) {
    if (message.id) replies.get(message.id)(message);
    else EVENTS[message.method]?.(message.params);
  }
});

function send(method, params) {
  const id = replies.size + 1;
  browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
  return new Promise((resolve, reject) => {
    replies.set(id, ({ result, error }) =>
      error ? reject(new Error(error.message)) : resolve(result),
    );
  });
}

async function evaluate(expression) {
  const options = { expression, returnByValue: true, awaitPromise: true };
  const { result, exceptionDetails } = await send("Runtime.evaluate", options);
  if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
  return result.value;
}

// A point is a share of an element's width and of its height.
async function mouse(type, selector, [across, down], buttons = 0) {
  const box = await evaluate(
    `document.querySelector(${JSON.stringify(selector)}).getBoundingClientRect().toJSON()`,
  );
  const [x, y] = [box.x + across * box.width, box.y + down * box.height];
  const button = type === "mouseMoved" && !buttons ? "none" : "left";
  await send("Input.dispatchMouseEvent", { type, x, y, button, buttons, clickCount: 1 });
}

const ACTIONS = {
  evaluate,
  async open(path, { width = 1280, height = 900, theme = "light" } = {}) {
    await send("Emulation.setDeviceMetricsOverride", {
      width,
      height,
      deviceScaleFactor: 1,
      mobile: false,
    });
    await send("Emulation.setEmulatedMedia", {
      features: [{ name: "prefers-color-scheme", value: theme }],
    });
    // By its loader, since the blank page that came first may report its own load late.
    const { loaderId } = await send("Page.navigate", { url: pathToFileURL(path).href });
    while (!loaded.has(loaderId)) {
      await new Promise((resolve) => {
        onLoad = resolve;
      });
    }
  },
  async drag(selector, from, to) {
    await mouse("mousePressed", selector, from, 1);
    await mouse("mouseMoved", selector, to, 1);
    await mouse("mouseReleased", selector, to);
  },
  click: (selector, point = [0.5, 0.5]) => ACTIONS.drag(selector, point, point),
  hover: (selector, point) => mouse("mouseMoved", selector, point),
  async enter(selector, text) {
    await ACTIONS.click(selector, [0.1, 0.5]);
    await evaluate("document.activeElement.select()");
    await send("Input.insertText", { text });
    await send("Input.dispatchKeyEvent", {
      type: "keyDown",
      key: "Enter",
      text: "\r",
      windowsVirtualKeyCode: 13,
    });
  },
  // The text of those elements that are not hidden, by id.
  read: (...ids) =>
    evaluate(`Object.fromEntries(${JSON.stringify(ids)}.map((id) => document.getElementById(id))
      .filter((element) => !element.hidden).map((element) => [element.id, element.textContent]))`),
  async screenshot(path) {
    writeFileSync(path, (await send("Page.captureScreenshot")).data, "base64");
  },
};

try {
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  for (const domain of ["Page", "Runtime", "Log", "Network"]) await send(`${domain}.enable`);
  await send("Page.setLifecycleEventsEnabled", { enabled: true });
  for (const [action, ...values] of JSON.parse(readFileSync(0, "utf8"))) {
    report.results.push((await ACTIONS[action](...values)) ?? false);
    await evaluate("new Promise(requestAnimationFrame)");
  }
  console.log(JSON.stringify(report));
} finally {
  sessionId = undefined;
  // The browser may be gone before it has replied.
  await Promise.race([send("Browser.close"), once(browser, "exit")]);
}
