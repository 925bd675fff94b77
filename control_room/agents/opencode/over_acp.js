// Makes `opencode acp` ask the room before it acts, and keeps its port's password from its shell.

// The last matching key wins, so ours go first. The star keeps them apart from the user's keys,
// whose order must not change.
const before = (ours, theirs) => ({
  ...ours,
  ...(typeof theirs === "string" ? { "*": theirs } : theirs),
});

const CANNOT_ASK =
  "This call needs approval, and a subagent cannot ask for that here. " +
  "Say in your result what the main agent should do.";

export const ControlRoom = async ({ client }) => ({
  // OpenCode does not pass a subagent's request on to its ACP client, so it would wait for ever.
  async event({ event: { type, properties: asked } }) {
    if (type !== "permission.asked") return;
    const { data } = await client.session.get({ path: { id: asked.sessionID } });
    if (!data?.parentID) return;
    const body = { reply: "reject", message: CANNOT_ASK };
    await client._client.post({ url: `/permission/${asked.id}/reply`, body });
  },
  async config(config) {
    delete config.permission?.["**"]; // `launch.py` denies every tool in case we do not load.
    const asking = { "bash*": "ask", "edit*": "ask", "webfetch*": "ask" };
    const outbox = { "external_directory*": { [`${process.env.AGENT_RELAY_OUTBOX}/*`]: "allow" } };
    config.permission = before({ ...asking, ...outbox }, config.permission);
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
