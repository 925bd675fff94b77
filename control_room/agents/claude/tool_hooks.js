// Asks the room about tool calls from inside Claude Code, which spares the hooks their Python.
//
// This is only a shortcut. A call that the room has not cleared here goes on to the command hooks
// in the launch settings, which can wait for days and which fail closed. The room puts its own
// values in place of the names in capitals.
const hook = HOOK_CLIENT;
const guard = GUARD_COMMAND;
const afterTool = HOOK_COMMAND;
const socketPath = ROOM_SOCKET;
const ANSWERS_WITHIN_MS = 60_000;

const subagentTypes = new Map();
const prompted = new Set(); // The ids of calls that went on to a permission prompt.
let uncleared = 0; // How many calls are on their way to the guard.

// Returns the room's answer to an event, or undefined if there is none.
async function askRoom($, event) {
  try {
    const body = JSON.stringify({ op: "hook", event: { ...event, cwd: await $.session.cwd() } });
    const init = { method: "POST", body: `${body}\n`, socketPath, timeoutMs: ANSWERS_WITHIN_MS };
    const answer = JSON.parse((await $.http.fetch("http://room/", init)).text);
    return answer.error === undefined ? (answer.hookSpecificOutput ?? {}) : undefined;
  } catch {
    return undefined;
  }
}

// Returns the room's answer through the hook's process, which takes an event of any size.
async function runHook($, event) {
  const { stdout } = await $.process.run(hook, { stdin: JSON.stringify(event) });
  return JSON.parse(stdout || "{}").hookSpecificOutput;
}

// Returns the settings with the guard made skippable, and without our hooks after a tool.
// Claude Code reads its settings again if the plugin goes, which brings both back.
function withoutHookProcesses(settings) {
  const isOurs = (entry, command) => entry.hooks?.length === 1 && entry.hooks[0].command === command;
  const command = `[ -n "$CONTROL_ROOM_CLEARED" ] || ${guard}`;
  const hooks = { ...settings.hooks };
  hooks.PreToolUse = (hooks.PreToolUse ?? []).map((entry) =>
    isOurs(entry, guard) ? { hooks: [{ ...entry.hooks[0], command }] } : entry,
  );
  for (const name of ["PostToolUse", "PostToolUseFailure"]) {
    hooks[name] = (hooks[name] ?? []).filter((entry) => !isOurs(entry, afterTool));
  }
  return { ...settings, hooks };
}

async function skipGuard($, skip) {
  const { deny } = await $.env.set("CONTROL_ROOM_CLEARED", skip ? "1" : undefined);
  if (deny !== undefined) throw new Error(deny);
}

// Applies the room's deny and ask rules. The user's own hooks run beneath this one.
async function beforeTool($, event, next) {
  const { tool, tool_use_id, ...input } = event;
  const call = { hook_event_name: "PreToolUse", tool_name: tool, tool_input: input };
  // The event would hide an MCP tool's own argument named `tool`, so the guard reads those calls.
  const answer = tool.startsWith("mcp__") ? undefined : await askRoom($, call);
  if (answer?.permissionDecision === "deny") return { deny: answer.permissionDecisionReason };
  const cleared = answer !== undefined && answer.permissionDecision === undefined;
  if (!cleared) uncleared += 1;
  try {
    // Calls that run side by side share the variable, so one uncleared call unsets it for all.
    await skipGuard($, uncleared === 0);
    return await next(event);
  } finally {
    if (!cleared) uncleared -= 1;
    await skipGuard($, false);
  }
}

// Lets the room allow a call that Claude Code is about to prompt for.
async function beforePrompt($, event, next) {
  const verdict = await next(event);
  if (verdict.decision !== "ask" || event.tool_use_id === undefined) return verdict;
  const call = {
    hook_event_name: "BeforePrompt",
    tool_name: event.tool,
    tool_input: event.input,
    agent_id: event.agentId,
    agent_type: subagentTypes.get(event.agentId),
    asked_by: verdict.rule ?? verdict.setting ?? verdict.hook ?? verdict.plugin ?? verdict.ceiling,
  };
  const answer = await askRoom($, call);
  // Unless the room hears that the user's settings ask, an allow rule would answer the prompt.
  if (answer === undefined && call.asked_by !== undefined) await runHook($, call);
  if (answer?.permissionDecision === "allow") return { decision: "allow" };
  prompted.add(event.tool_use_id);
  return verdict;
}

// Tells the room that a call it was asked about has run, or that the sandbox refused it a host.
// The room's answer may hold a note for the model.
async function afterPrompt($, event, next) {
  const stderr = String(event.tool_response?.stderr ?? event.error ?? "");
  const refused = stderr.includes("deny network-outbound");
  if (!prompted.delete(event.tool_use_id) && !refused) return next(event);
  const tool_response = refused ? { stderr } : undefined;
  const note = (await runHook($, { ...event, tool_response }))?.additionalContext;
  const result = await next(event);
  if (note === undefined) return result;
  return { ...result, additionalContext: [...(result.additionalContext ?? []), note] };
}

export function register(on) {
  on("settings.read", async ($, event, next) => {
    const { value } = await next(event);
    return { value: value.hooks ? withoutHookProcesses(value) : value };
  });
  on("classic.PreToolUse", beforeTool).catch(() => ({
    deny: "Control Room could not check this call against its rules, so it was not run.",
  }));
  on("tool.check", beforePrompt);
  on("classic.PostToolUse", afterPrompt);
  on("classic.PostToolUseFailure", afterPrompt);
  on("classic.SubagentStart", ($, event, next) => {
    subagentTypes.set(event.agent_id, event.agent_type);
    return next(event);
  });
}
