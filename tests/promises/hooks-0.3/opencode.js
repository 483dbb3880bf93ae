// Written by `ekglog init`, which replaces or removes this whole file.
// prettier-ignore
const HOOKS = [
  {"events": ["session.created", "session.resumed", "session.compacted", "chat.message", "tool.execute.after", "message.part.updated", "session.error", "dispose"], "command": "sh -c 'exec 2>/dev/null; sh \"$(git rev-parse --git-common-dir)/ekglog/hook.sh\" $* || $0 $* || cat >&2; :' ekglog-hook opencode"},
  {"events": ["tool.execute.before"], "command": "sh -c 'exec 2>/dev/null; sh \"$(git rev-parse --git-common-dir)/ekglog/hook.sh\" $* || $0 $* || cat >&2; :' ekglog-hook opencode --enforce"}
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

export const Ekglog = async ({ directory }) => {
  const sessions = new Map();
  // Remarks on calls that failed, by the part's id. The client lets a plug-in change an error only in a request.
  const remarks = new Map();

  // `calls` are the parts under way, and `unheard` is what the hook said where the model could not hear it.
  const session = (id) => sessions.get(id) ?? sessions.set(id, { root: id, calls: new Map(), unheard: [] }).get(id);
  const send = (name, id, payload) => hook(name, directory, { ...payload, root: session(id).root });
  const tell = async (name, id, payload) => {
    const { context } = await send(name, id, payload);
    if (context) session(id).unheard.push(context);
  };
  const take = (id) => session(id).unheard.splice(0).join("\n\n");

  const onEvent = async (event) => {
    const { type, properties } = event;
    const { info, part } = properties;
    const id = properties.sessionID ?? part?.sessionID ?? info?.sessionID ?? info?.id;
    if (type === "session.created") {
      Object.assign(session(id), { created: event, root: info.parentID ? session(info.parentID).root : id });
    } else if (type === "message.updated") {
      if (info.role === "assistant") session(id).reply = info;
    } else if (type === "message.part.updated" && part.type === "tool") {
      const { calls } = session(id);
      if (["pending", "running"].includes(part.state.status)) {
        if (!calls.has(part.id)) calls.set(part.id, { id: part.id, messageID: part.messageID, callID: part.callID });
        return;
      }
      // Forking and pruning announce old calls again.
      const call = calls.get(part.id);
      calls.delete(part.id);
      if (!call || call.reported) return;
      const { context } = await send(type, id, event);
      if (context) remarks.set(part.id, tagged(context));
    } else if (type === "session.compacted") {
      await tell(type, id, event);
    } else if (type === "session.error" && id) {
      await send(type, id, { ...event, reply: session(id).reply });
    }
  };

  return {
    event: harmless(({ event }) => void tracked(harmless(onEvent)(event))),
    "chat.message": harmless(async (input, output) => {
      const { sessionID: id } = input;
      const state = session(id);
      if (!state.started) {
        state.started = true;
        const start = state.created ?? { type: "session.resumed", properties: { sessionID: id } };
        await tell(start.type, id, { ...start, forked: Boolean(state.created && state.reply) });
      }
      const parts = output.parts.filter((part) => part.type === "text");
      await tell("chat.message", id, { input, output: { ...output, parts } });
      const last = output.parts.at(-1);
      if (last && state.unheard.length) {
        const place = { id: `${last.id}e`, sessionID: id, messageID: output.message.id };
        output.parts.push({ ...place, type: "text", text: take(id), synthetic: true });
      }
    }),
    "tool.execute.before": async (input, output) => {
      const answer = await harmless(() => send("tool.execute.before", input.sessionID, { input, output }))();
      if (answer?.denial) throw new Error(answer.denial);
    },
    "tool.execute.after": harmless(async (input, output) => {
      const { sessionID: id, callID } = input;
      const parts = [...session(id).calls.values()].filter((call) => call.callID === callID);
      // Otherwise the call is reported when its part ends.
      if (parts.length !== 1 || typeof output.output !== "string") return;
      parts[0].reported = true;
      await tell("tool.execute.after", id, { input, output, part: parts[0] });
      if (session(id).unheard.length) output.output += tagged(take(id));
    }),
    "experimental.chat.messages.transform": harmless(async (_, { messages }) => {
      await finished();
      for (const part of messages.flatMap((message) => message.parts)) {
        const field = part.state?.status === "error" ? "error" : "output";
        const remark = remarks.get(part.id);
        if (remark && !part.state[field].endsWith(remark)) part.state[field] += remark;
      }
    }),
    dispose: harmless(async () => {
      await finished();
      const own = [...sessions].filter(([id, { started, root }]) => started && root === id);
      await Promise.all(own.map(([id]) => send("dispose", id, { properties: { sessionID: id } })));
    }),
  };
};
