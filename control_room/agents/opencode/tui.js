// Runs in OpenCode's screen, which alone knows the conversation, agent and model that the user has
// chosen. It submits the room's messages with those. No key is pressed, so a draft is left alone.
import { createEffect, getOwner } from "solid-js";
import { hook, inOrder, request } from "./room.js";

// No plugin interface gives the choices, so they are taken from the contexts around our slot.
function findChoices() {
  const all = [];
  for (let owner = getOwner(); owner; owner = owner.owner) {
    all.push(...Reflect.ownKeys(owner.context ?? {}).map((key) => owner.context[key]));
  }
  return all.find((value) => value?.agent?.current && value?.model?.current);
}

async function tui(api) {
  const strict = { throwOnError: true };
  let choices;

  // Returns the conversation on the screen, even while one of its subagents is shown.
  function shown() {
    let id = api.route.current.params?.sessionID;
    while (api.state.session.get(id)?.parentID) id = api.state.session.get(id).parentID;
    return id;
  }

  async function submit(text) {
    const agent = choices.agent.current().name;
    const [model, variant] = [choices.model.current(), choices.model.variant.current()];
    let sessionID = shown();
    if (!sessionID) {
      sessionID = (await api.client.session.create({ agent }, strict)).data.id;
      api.route.navigate("session", { sessionID });
    }
    const parts = [{ type: "text", text }];
    await api.client.session.prompt({ sessionID, agent, model, variant, parts }, strict);
  }

  async function listen() {
    for await (const { text, interrupt = [] } of request({ op: "listen" }, api.lifecycle.signal)) {
      for (const sessionID of interrupt) void api.client.session.abort({ sessionID });
      if (text === undefined) continue;
      submit(text).catch(({ message }) =>
        inOrder(() => hook("PromptDropped", { prompt: text, reason: message })),
      );
    }
  }

  function app() {
    choices = findChoices();
    createEffect(() => {
      const screen = {
        ready: Boolean(api.state.ready && choices?.model.ready),
        has_model: Boolean(choices?.model.current()),
        home: api.route.current.name === "home",
        session: api.state.session.get(shown())?.id,
        menu: api.ui.dialog.open,
      };
      void inOrder(() => hook("Screen", screen));
    });
    return null;
  }

  api.slots.register({ slots: { app } });
  listen().catch(() => {}); // It ends when the room or OpenCode does.
}

export default { id: "control-room-screen", tui };
