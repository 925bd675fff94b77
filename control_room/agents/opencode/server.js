// Runs beside OpenCode's sessions. It reports what they do, and holds each tool call until the
// room has decided it. `launch.py` writes the options.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import options from "./options.json";
import { hook, inOrder } from "./room.js";

async function server({ client, directory, worktree }) {
  const sessions = new Map(); // What is known of each, such as its `root` and `agent`, by id.
  const calls = new Map(); // The tool calls that have not finished, by id.
  const dialogs = new Map(); // OpenCode's own open requests and questions, by id.
  const prompts = new Map(); // The text of each prompt that is not stored yet, by message id.
  let config, agents;

  async function api(method, url, body) {
    return (await client._client[method]({ url, body, throwOnError: true })).data;
  }

  async function session(id) {
    if (!sessions.has(id)) {
      const { parentID } = await api("get", `/session/${id}`);
      const root = parentID ? (await session(parentID)).root : id;
      if (!sessions.has(id)) sessions.set(id, { root, isRoot: !parentID });
    }
    return sessions.get(id);
  }

  const recordOf = (root) => join(options.records, `${root}.jsonl`);

  // Reports an event of a conversation. What subagents say and how they stop is left out.
  async function report(name, id, fields) {
    if (!(await session(id)).isRoot) return {};
    return hook(name, { session_id: id, transcript_path: recordOf(id), ...fields });
  }

  async function describe(id, tool_name, tool_input) {
    await inOrder(() => {}); // The room must have heard of the turn first.
    const { agent, isRoot } = await session(id);
    const subagent = isRoot ? {} : { agent_id: id, agent_type: agent };
    const servers = Object.keys(config.mcp);
    return { tool_name, tool_input, cwd: directory, servers, ...subagent };
  }

  // Returns what decides whether OpenCode itself would allow a call, deny it or ask.
  async function settingsOf(id) {
    const { agent } = await session(id);
    agents ??= await api("get", "/agent");
    const { permission = [] } = await api("get", `/session/${id}`);
    return {
      rules: [...agents.find(({ name }) => name === agent).permission, ...permission],
      written: [config.permission ?? {}, config.agent?.[agent]?.permission ?? {}],
      agent,
      directory,
      worktree,
    };
  }

  async function decide({ tool, sessionID, callID }, args) {
    const call = { tool, args, sessionID, waiting: new AbortController() };
    calls.set(callID, call);
    const event = await describe(sessionID, tool, args);
    const settings = await settingsOf(sessionID);
    const answer = await hook("PreToolUse", { ...event, settings }, call.waiting.signal);
    call.waiting.signal.throwIfAborted();
    return Object.assign(call, answer);
  }

  // Puts one of OpenCode's own dialogs to the room too. The first answer wins.
  async function answerDialog(kind, { id, sessionID }, name, tool, input) {
    const waiting = new AbortController();
    dialogs.set(id, { kind, sessionID, waiting });
    void reportDialogs();
    if (!name) return;
    const answer = await hook(name, await describe(sessionID, tool, input), waiting.signal);
    if (answer.reply) await api("post", `/${kind}/${id}/reply`, answer.reply);
  }

  const reportDialogs = () =>
    inOrder(() => hook("Dialogs", { open: [...dialogs.values()].map(({ kind }) => kind) }));

  async function permissionAsked(asked) {
    if (options.headless) return; // `run --auto` answers, and the room has already decided.
    const call = calls.get(asked.tool?.callID);
    if (call?.approved) return api("post", `/permission/${asked.id}/reply`, { reply: "once" });
    const [tool, input] = call ? [call.tool, call.args] : [asked.permission, asked.metadata];
    return answerDialog("permission", asked, "PermissionRequest", tool, input);
  }

  function questionAsked(asked) {
    // Other tools ask too, and take any answer but "No" for a yes. They stay in the pane.
    const name = calls.get(asked.tool?.callID)?.tool === "question" && "Question";
    return answerDialog("question", asked, name, "question", { questions: asked.questions });
  }

  function dialogClosed(id) {
    dialogs.get(id)?.waiting.abort();
    if (dialogs.delete(id)) void reportDialogs();
  }

  // An interrupt ends the turn, but would leave its calls waiting and its dialogs open.
  function abandon(id) {
    for (const [callID, call] of calls) {
      if (call.sessionID !== id) continue;
      call.waiting.abort(new Error("the turn was interrupted"));
      calls.delete(callID);
    }
    for (const [dialogID, { kind, sessionID }] of dialogs) {
      if (sessionID !== id) continue;
      dialogClosed(dialogID);
      const verb = kind === "question" ? "reject" : "reply";
      api("post", `/${kind}/${dialogID}/${verb}`, { reply: "reject" }).catch(() => {});
    }
  }

  // This does not wait for the room, since a headless run exits right after its last reply.
  function recordReply({ id, sessionID, modelID: model, time, tokens, cost }) {
    const known = sessions.get(sessionID);
    if (!known?.ran) return; // A copied conversation repeats its old replies.
    const line = { id, time: time.completed, model, tokens, cost, subagent: !known.isRoot };
    appendFileSync(recordOf(known.root), JSON.stringify(line) + "\n");
  }

  async function partChanged({ type, text, time, messageID, sessionID }) {
    const prompt = prompts.get(messageID);
    if (prompts.delete(messageID)) await report("UserPromptSubmit", sessionID, { prompt });
    // A copied conversation repeats its old parts, and a summary is no reply.
    const { agent, busy } = await session(sessionID);
    if (type === "text" && time?.end && busy && agent !== "compaction") {
      await report("Said", sessionID, { text });
    }
  }

  async function statusChanged({ sessionID, status }) {
    (await session(sessionID)).busy = status.type !== "idle";
    const { stop } = await report(status.type === "retry" ? "Retry" : "Status", sessionID, status);
    if (stop) api("post", `/session/${sessionID}/abort`).catch(() => {});
  }

  async function event({ event: { type, properties } }) {
    const { sessionID, info, part, status, requestID } = properties;
    // An interrupt that comes before the model is called shows only in the unfinished reply.
    const error = type === "session.error" ? properties.error : info?.error;
    // A request that fails here leaves OpenCode's dialog as the gate.
    if (type === "permission.asked") permissionAsked(properties).catch(() => {});
    if (type === "question.asked") questionAsked(properties).catch(() => {});
    if (/^(permission|question)\.(replied|rejected)$/.test(type)) dialogClosed(requestID);
    if (type === "session.status") {
      if (status.type === "idle") abandon(sessionID);
      void inOrder(() => statusChanged(properties));
    }
    if (error && sessionID) {
      if (error.name === "MessageAbortedError") abandon(sessionID);
      void inOrder(() => report("Error", sessionID, { error }));
    }
    if (type === "message.updated" && info.role === "assistant") {
      if (info.time.completed) recordReply(info);
      else void inOrder(async () => ((await session(sessionID)).agent = info.agent));
    }
    if (type === "message.part.updated") void inOrder(() => partChanged(part));
  }

  return {
    event,
    async config(loaded) {
      config = loaded;
      delete config.permission?.[options.lock];
      config.instructions = [...(config.instructions ?? []), options.instructions];
      config.mcp = { ...config.mcp, ...options.mcp };
      void inOrder(() => hook("Loaded", { agents: Object.keys(config.agent ?? {}) }));
    },
    // Another OpenCode that the model starts must not pass for this agent.
    async "shell.env"(_, { env }) {
      Object.assign(env, options.usersVariables);
    },
    async "chat.message"(_, { message, parts }) {
      const texts = parts.filter((part) => part.type === "text" && !part.synthetic);
      prompts.set(message.id, texts.map((part) => part.text).join("\n"));
    },
    // The room counts a reply's tokens only if it knew of the conversation beforehand.
    "chat.params": ({ sessionID }) => inOrder(async () => ((await session(sessionID)).ran = true)),
    async "tool.execute.before"(input, { args }) {
      const call = await decide(input, args).catch((error) => ({
        refusal:
          "Control Room could not check this call against its rules, so it was not run: " +
          error.message,
      }));
      if (call.refusal) throw new Error(call.refusal);
      if (!call.input) return;
      // OpenCode runs this very object, and ignores one that is put in its place.
      for (const key of Object.keys(args)) delete args[key];
      Object.assign(args, call.input);
    },
    async "tool.execute.after"({ callID }, result) {
      const note = calls.get(callID)?.note;
      calls.delete(callID);
      if (note && result?.content) result.content.push({ type: "text", text: note }); // From MCP.
      else if (note && result) result.output += `\n\n${note}`;
    },
  };
}

export default { id: "control-room", server };
