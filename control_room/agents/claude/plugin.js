// Submits each message that the room hands over as a prompt. No key is pressed, so a draft or an
// open dialog is never disturbed. The room puts the command to run in place of LISTENER.
export function register(on) {
  on("session.start", async ($, event, next) => {
    const started = await next(event);
    void (async () => {
      let unread = "";
      for await (const piece of $.process.spawn({ argv: LISTENER })) {
        if (piece.stream !== "stdout") continue;
        const lines = (unread + piece.text).split("\n");
        unread = lines.pop();
        for (const line of lines) {
          // With no receipt the room tries again, so a refusal needs no handling here.
          void $.prompt.submit({ ...JSON.parse(line), asUser: true }).catch(() => {});
        }
      }
    })();
    return started;
  });
}
