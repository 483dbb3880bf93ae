import { spawn } from "node:child_process";

const WAIT_MS = 5000;
const KILL_MS = 30000;
const MOST_OUTPUT = 100000;
const running = new Set();
let lateInARow = 0;

// Gives an event to the hook. Resolves to its answer, which is empty if anything goes wrong.
function hook(name, cwd, payload) {
  const command = HOOKS.find(({ events }) => events.includes(name))?.command;
  if (!command) return Promise.resolve({});
  const answer = new Promise((resolve) => {
    const input = JSON.stringify({ ...payload, hook_event_name: name, cwd });
    const child = spawn("/bin/sh", ["-c", command], { cwd, detached: true, stdio: ["pipe", "pipe", "ignore"] });
    child.on("error", () => resolve({}));
    let output = "";
    let isLate = false;
    const wait = setTimeout(() => {
      isLate = true;
      lateInARow += 1;
      for (const stream of [child.stdin, child.stdout]) stream?.destroy();
      child.unref();
      resolve({});
    }, WAIT_MS);
    const kill = setTimeout(harmless(() => process.kill(-child.pid, "SIGKILL")), KILL_MS);
    kill.unref();
    child.on("close", () => {
      clearTimeout(wait);
      clearTimeout(kill);
      if (!isLate) lateInARow = 0;
      resolve(harmless(JSON.parse)(output));
    });
    child.stdout.on("error", () => {}).setEncoding("utf8");
    child.stdout.on("data", (more) => (output = (output + more).slice(0, MOST_OUTPUT)));
    child.stdin.on("error", () => {}).end(input);
    // A hook that keeps hanging is not waited for, until it ends in time again.
    if (lateInARow >= 2) resolve({});
  }).then(
    (said) => ({ context: text(said?.context), denial: said?.block === true ? text(said.reason) : "" }),
    () => ({}),
  );
  return tracked(answer);
}

// Makes `finished` wait for the work.
function tracked(work) {
  running.add(work);
  return work.finally(() => running.delete(work));
}

const text = (value) => (typeof value === "string" ? value : "");
// The tags let an import tell what was added to a result from the result itself.
const tagged = (remark) => `\n<ekglog>\n${remark}\n</ekglog>`;
const finished = () => Promise.all([...running]);

// Keeps a fault in a handler, such as after a change in the client, from reaching the session.
function harmless(handler) {
  return async (...values) => {
    try {
      return await handler(...values);
    } catch {
      return undefined;
    }
  };
}
