// Submits each message that the room hands over as a prompt. No key is pressed, so a draft or an
// open dialog is never disturbed. The room puts its hook's command in place of the name below.
const hook = HOOK_CLIENT;

async function tell($, event) {
  await $.process.run(hook, { stdin: JSON.stringify(event) }).catch(() => {});
}

async function submit($, prompt) {
  const { drop } = await $.prompt
    .submit({ ...prompt, asUser: true })
    .catch((error) => ({ drop: String(error) }));
  if (drop !== undefined) await tell($, { hook_event_name: "SubmitFailed", prompt: prompt.text });
}

export function register(on) {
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
