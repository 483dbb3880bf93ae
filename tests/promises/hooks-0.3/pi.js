// Written by `ekglog init`, which replaces or removes this whole file.
// prettier-ignore
const HOOKS = [
  {"events": ["session_start", "session_compact", "before_agent_start", "tool_result", "session_shutdown"], "command": "sh -c 'exec 2>/dev/null; sh \"$(git rev-parse --git-common-dir)/ekglog/hook.sh\" $* || $0 $* || cat >&2; :' ekglog-hook pi"},
  {"events": ["tool_call"], "command": "sh -c 'exec 2>/dev/null; sh \"$(git rev-parse --git-common-dir)/ekglog/hook.sh\" $* || $0 $* || cat >&2; :' ekglog-hook pi --enforce"}
];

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

export default function (pi) {
  // What the hook said at a point where the model could not hear it.
  const unheard = [];
  // The reply whose calls are running, and the calls that were reported before their result became a message.
  let reply = { calls: [], given: [] };
  const reported = [];

  const on = (name, handler) => pi.on(name, harmless(handler));
  const send = (event, ctx) => hook(event.type, ctx.cwd, { ...event, session_id: ctx.sessionManager.getSessionId() });
  const keep = ({ context }) => void (context && unheard.push(context));
  const take = () => unheard.splice(0).join("\n\n");
  const report = (result, ctx) => {
    const { timestamp, model, calls, given } = reply;
    given.push(result.toolCallId);
    const occurrence = given.filter((id) => id === result.toolCallId).length;
    const about = { timestamp, model, occurrence, call_ids: calls.map((call) => call.id) };
    const input = result.input ?? calls.find((call) => call.id === result.toolCallId)?.arguments;
    return send({ ...result, type: "tool_result", input, reply: about }, ctx).then(keep);
  };

  on("session_start", async (event, ctx) => {
    const has_history = ctx.sessionManager.getBranch().some((entry) => entry.type === "message");
    const has_parent = Boolean(ctx.sessionManager.getHeader()?.parentSession);
    unheard.length = 0;
    keep(await send({ ...event, has_history, has_parent }, ctx));
  });
  on("session_compact", async ({ type }, ctx) => keep(await send({ type }, ctx)));
  on("before_agent_start", async ({ type, prompt }, ctx) => {
    keep(await send({ type, prompt }, ctx));
    return unheard.length ? { message: { customType: "ekglog", content: take(), display: false } } : undefined;
  });
  // Listening to this also makes pi deliver a reply's `message_end` before it runs the calls.
  on("tool_call", async (event, ctx) => {
    const { denial } = await send(event, ctx);
    return denial ? { block: true, reason: denial } : undefined;
  });
  on("tool_result", async (event, ctx) => {
    reported.push(event.toolCallId);
    await report(event, ctx);
    return unheard.length ? { content: [...event.content, { type: "text", text: tagged(take()) }] } : undefined;
  });
  on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") {
      reply = { ...message, given: [], calls: message.content.filter((block) => block.type === "toolCall") };
    } else if (message.role === "toolResult" && reported.includes(message.toolCallId)) {
      reported.splice(reported.indexOf(message.toolCallId), 1);
    } else if (message.role === "toolResult") {
      // A call that was denied, or had invalid arguments, gets no `tool_result`.
      await report(message, ctx);
    }
  });
  on("session_shutdown", async (event, ctx) => {
    await finished();
    if (event.reason !== "reload") await send(event, ctx);
  });
}
