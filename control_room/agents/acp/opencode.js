// Makes `opencode acp` ask the room before it acts, and keeps its port's password from its shell.

// The last matching key wins, so ours go first. The star keeps them apart from the user's keys,
// whose order must not change.
const before = (ours, theirs) => ({
  ...ours,
  ...(typeof theirs === "string" ? { "*": theirs } : theirs),
});

export const ControlRoom = async () => ({
  async config(config) {
    const asking = { "bash*": "ask", "edit*": "ask", "webfetch*": "ask" };
    config.permission = before(asking, config.permission);
    config.agent ??= {};
    // Our `ask` would otherwise replace the ban on edits that these two come with.
    for (const name of ["plan", "explore"]) {
      const agent = (config.agent[name] ??= {});
      agent.permission = before({ "edit*": "deny" }, agent.permission);
    }
  },
  async "shell.env"(_input, output) {
    output.env.OPENCODE_SERVER_PASSWORD = "";
  },
});
