// Drives one page of a headless browser. Each line of input is a call on Playwright's page as JSON,
// such as ["mouse.click", 10, 20], and each line of output is its result. The arguments are the
// browser's path, and "online" for a page that is served.
const readline = require("node:readline");

const VIEWPORT = { width: 1200, height: 800 };

async function openChromium(executablePath, isOnline) {
  const browser = await require("playwright-core").chromium.launch({ executablePath, args: ["--disable-quic"] });
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await browser.newPage({ viewport: VIEWPORT, offline: !isOnline, permissions });
  return { browser, page, calls: page };
}

// Playwright needs its own build of Firefox, so Puppeteer stands in for the calls that the tests make.
async function openFirefox(executablePath) {
  const browser = await require("puppeteer-core").launch({
    browser: "firefox",
    executablePath,
    defaultViewport: VIEWPORT,
  });
  const page = await browser.newPage();
  const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
  const travel = (steps) =>
    page.evaluate(
      `new Promise((done) => { addEventListener("popstate", () => done(), { once: true }); history.go(${steps}); })`,
    );
  const calls = {
    goto: (url) => page.goto(url),
    reload: () => page.reload(),
    goBack: () => travel(-1),
    goForward: () => travel(1),
    evaluate: (script) => page.evaluate(script),
    waitForTimeout: pause,
    innerText: (selector) => page.$eval(selector, (element) => element.innerText),
    inputValue: (selector) => page.$eval(selector, (element) => element.value),
    isVisible: (selector) => page.$eval(selector, (element) => element.offsetHeight > 0),
    focus: (selector) => page.focus(selector),
    click: (selector) => page.click(selector.replace(/^text=(.*)/, "::-p-text($1)")),
    selectOption: (selector, value) => page.select(selector, value),
    async fill(selector, text) {
      await page.$eval(selector, (element) => (element.focus(), element.select()));
      await (text ? page.keyboard.type(text) : page.keyboard.press("Delete"));
    },
    mouse: {
      move: (...values) => page.mouse.move(Math.round(values[0]), Math.round(values[1]), values[2]),
      click: (x, y) => page.mouse.click(Math.round(x), Math.round(y)),
      down: () => page.mouse.down(),
      up: () => page.mouse.up(),
      wheel: (deltaX, deltaY) => page.mouse.wheel({ deltaX, deltaY }).then(() => pause(100)),
    },
    keyboard: {
      down: (key) => page.keyboard.down(key),
      up: (key) => page.keyboard.up(key),
      async press(keys) {
        const [key, ...held] = keys.split(/\+(?=.)/).reverse();
        for (const other of held) await page.keyboard.down(other);
        await page.keyboard.press(key);
        for (const other of held) await page.keyboard.up(other);
      },
    },
  };
  return { browser, page, calls };
}

async function main() {
  const open = process.argv[2].includes("firefox") ? openFirefox : openChromium;
  const { browser, page, calls } = await open(process.argv[2], process.argv[3] === "online");
  let problems = [];
  let requests = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  page.on("dialog", (dialog) => {
    problems.push(dialog.message());
    dialog.dismiss();
  });
  page.on("request", (request) => requests.push(request.url()));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...values] = JSON.parse(line);
    const [method, part] = name.split(".").reverse();
    const call = (part ? calls[part] : calls)[method](...values);
    const result = await call.catch((error) => problems.push(error.message));
    console.log(
      JSON.stringify({ result: /^(go|reload|waitFor|screenshot)/.test(method) ? null : result, problems, requests }),
    );
    [problems, requests] = [[], []];
  }
  await browser.close();
}

main();
