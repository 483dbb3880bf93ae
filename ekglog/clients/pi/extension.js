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
