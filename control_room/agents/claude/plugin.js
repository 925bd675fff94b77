// Submits each message that the room hands over as a prompt. No key is pressed, so a draft or an
// open dialog is never disturbed. The room puts its hook's command in place of the name below.
import { register as registerToolHooks } from "./tool_hooks.js";

const hook = HOOK_CLIENT;

// Tells the room that a prompt did not enter. The user's own hooks may refuse one after ours has
// sent its receipt, and the CLI refuses a plugin's after an interrupt.
async function reportDrop($, prompt, reason) {
  const event = { hook_event_name: "PromptDropped", prompt, reason };
  await $.process.run(hook, { stdin: JSON.stringify(event) }).catch(() => {});
}

async function submit($, prompt) {
  const { drop } = await $.prompt
    .submit({ ...prompt, asUser: true })
    .catch((error) => ({ drop: String(error) }));
  if (drop !== undefined) await reportDrop($, prompt.text, drop);
}

export function register(on) {
  registerToolHooks(on);
  // This hears every prompt but the plugin's own.
  on("prompt.submit", async ($, event, next) => {
    const result = await next(event);
    if (result.drop !== undefined) await reportDrop($, event.text, result.drop);
    return result;
  });
  on("session.start", async ($, event, next) => {
    const started = await next(event);
    void (async () => {
      let unread = "";
      for await (const piece of $.process.spawn({ argv: [...hook, "listen"] })) {
        if (piece.stream !== "stdout") continue;
        const lines = (unread + piece.text).split("\n");
        unread = lines.pop();
        for (const line of lines) void submit($, JSON.parse(line));
      }
    })();
    return started;
  });
}
