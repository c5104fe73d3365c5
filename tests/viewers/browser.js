// Drives one page of headless Chromium. Each line of input is a call on Playwright's page as JSON,
// such as ["mouse.click", 10, 20], and each line of output is its result. The arguments are the
// browser's path, and "online" for a page that is served.
const readline = require("node:readline");
const { chromium } = require("playwright-core");

async function main() {
  const browser = await chromium.launch({ executablePath: process.argv[2], args: ["--disable-quic"] });
  const page = await browser.newPage({
    viewport: { width: 1200, height: 800 },
    offline: process.argv[3] !== "online",
    permissions: ["clipboard-read", "clipboard-write"],
  });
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
    const call = (part ? page[part] : page)[method](...values);
    const result = await call.catch((error) => problems.push(error.message));
    console.log(
      JSON.stringify({ result: /^(go|reload|waitFor|screenshot)/.test(method) ? null : result, problems, requests }),
    );
    [problems, requests] = [[], []];
  }
  await browser.close();
}

main();
