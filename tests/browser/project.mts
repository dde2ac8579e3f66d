// A governed repository in a scratch folder, with a HOME and an environment of its own.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

const ZONES = `version: 1
zones:
  - {id: schema, risk: high, owner: dev@example.com, paths: [migrations/**], default_policy: read-only}
  - {id: billing, risk: medium, owner: dev@example.com, paths: [src/billing/**], default_policy: read-only}
`;

export class Project {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "cycle-browser-")));
  readonly env: Record<string, string>;
  private readonly dir = join(this.root, "shop");
  private server?: ChildProcess;
  private calls = 0;

  constructor(private readonly binary: string) {
    this.env = { PATH: `${dirname(binary)}:${process.env.PATH}`, HOME: this.root, GIT_CONFIG_NOSYSTEM: "1" };
    this.write("../.gitconfig", "[user]\nname = dev\nemail = dev@example.com\n");
    this.write(".zones/zones.yml", ZONES);
    this.write("migrations/0001_init.sql", "create table invoices ();\n");
    this.write("src/billing/invoice.rs", "// Invoices\n");
    this.git("init", "--quiet", "--initial-branch=main");
    this.commit("Begin");
    this.cycle("init", "--yes", "--mode", "governance");
    this.commit("Set up cycle");
  }

  private run(program: string, args: string[], input = ""): string {
    return execFileSync(program, args, { cwd: this.dir, env: this.env, input, encoding: "utf8", stdio: "pipe" });
  }

  git(...args: string[]): void {
    this.run("git", args);
  }

  commit(message: string): void {
    this.git("add", "--all");
    this.git("commit", "--quiet", "--message", message);
  }

  /** The JSON answer of a command, which must succeed. */
  cycle<T = { id: string }>(...args: string[]): T {
    return JSON.parse(this.run(this.binary, ["--json", ...args]));
  }

  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.dir, path)), { recursive: true });
    writeFileSync(join(this.dir, path), text);
  }

  /** Writes a file as an agent would. Throws if the hook denies it. */
  edit(path: string, content: string): void {
    const call = {
      session_id: "s",
      cwd: this.dir,
      hook_event_name: "PreToolUse",
      tool_name: "Write",
      tool_input: { file_path: join(this.dir, path), content },
      tool_use_id: `toolu_${this.calls++}`,
    };
    this.run(this.binary, ["hook", "--harness", "claude-code"], JSON.stringify(call));
    this.write(path, content);
  }

  /** Starts the board on a free port, and gives the address that it prints. */
  async serve(): Promise<string> {
    const options = { cwd: this.dir, env: this.env };
    const server = spawn(this.binary, ["board", "--port", "0", "--json"], {
      ...options,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.server = server;
    for await (const line of createInterface(server.stdout)) return JSON.parse(line).url;
    throw new Error("cycle board printed no address");
  }

  remove(): void {
    this.server?.kill();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}
