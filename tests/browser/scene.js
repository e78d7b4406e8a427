// A queue, its server and a browser that is signed in. `claimq` and `chromium` are taken from PATH.

import { execFileSync, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

/** Only a test that would otherwise hang ever waits this long. */
const PATIENCE_MS = 60_000;

export const SCREENS = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true },
};

export function launch() {
  return chromium.launch({ executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim() });
}

export class Scene {
  folder = mkdtempSync(join(tmpdir(), "claimq-page-"));
  /** @type {NodeJS.ProcessEnv} */
  env = { PATH: process.env.PATH, HOME: this.folder, CLAIMQ_DB: join(this.folder, "queue.db") };
  url = "";
  /** @type {import("node:child_process").ChildProcess[]} */
  processes = [];
  /** What the browser complained of, and any request that went to another host. @type {string[]} */
  faults = [];

  /**
   * Runs a script in which `as NAME …` is claimq as that account.
   * @param {string} script
   */
  sh(script) {
    const as = 'as() { name=$1; shift; CLAIMQ_KEY=$(claimq account key "$name") claimq "$@"; }';
    const options = { env: this.env, cwd: this.folder };
    return execFileSync("sh", ["-ec", `${as}\n${script}`], { ...options, stdio: "pipe", encoding: "utf8" }).trim();
  }

  /** @param {string[]} words */
  start(...words) {
    const child = spawn("claimq", words, { env: this.env, cwd: this.folder });
    this.processes.push(child);
    return child;
  }

  /** Starts the server, on the port that it had if it ran before. */
  async serve() {
    const server = this.start("serve", "--json", "--listen", this.url ? new URL(this.url).host : "0");
    const [line] = await once(createInterface(server.stdout), "line");
    this.url = JSON.parse(line).url;
  }

  async stop() {
    const running = this.processes.splice(0).filter((child) => child.kill());
    await Promise.all(running.map((child) => once(child, "exit")));
  }

  async close() {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /**
   * @param {import("playwright-core").Browser} browser
   * @param {string} account
   * @param {import("playwright-core").BrowserContextOptions} options
   */
  async signIn(browser, account, options) {
    const page = await browser.newPage({ baseURL: this.url, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.faults.push(error.message));
    page.on("dialog", (dialog) => this.faults.push(dialog.message()));
    page.on("console", (entry) => /Content Security Policy/.test(entry.text()) && this.faults.push(entry.text()));
    page.on("request", (request) => request.url().startsWith(this.url) || this.faults.push(request.url()));
    await page.goto(this.sh(`claimq account link ${account}`));
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByRole("heading", { name: "Needs you", exact: true }).waitFor();
    return page;
  }
}

/** Ann, who is staff, has a question, a review, a failure and a task of her own waiting for her. */
export const A_DAYS_WORK = `
claimq account add ann --staff; claimq account add writer; claimq account add scout
as ann add Compare three CDN offers --assign scout --lane research
as ann add Draft the release notes --assign writer --lane release --tag docs --priority high
as ann add Resize banner.png --lane images
as ann add Renew the TLS certificate --assign ann --lane ops --due 2030-01-05T00:00Z
as scout start 1
as scout fail 1 --needs-human --reason 'Offer B is 30% cheaper, but has no servers in South America. Does that rule it out?'
as writer done 2 --note 'Drafted in docs/notes-2.4.md. It covers 14 changes, and leaves out two internal ones.'
claimq start 3; claimq fail 3 --permanent --reason 'convert: cannot open banner.png'
`;
